/* Reads, writes, copies and fills of bytes that are mapped. Drivers whose maps are the device's own memory
 * let the two see each other, and programs rely on that, above all with SVM. */
#pragma once

#include "client/memory/operations.h"

/* Whether any map of the place's storage may be in the way. */
static inline bool place_may_be_mapped(const struct place *place)
{
    const struct shadow *shadow = &place->memory->storage->contents.shadow;
    return (shadow->read_maps.root || shadow->write_maps.root) && !memory_is_tracked(place->memory);
}

/* For an opened command that reads the place: has the program's stores written there first. */
void mapped_copy_precede(struct command *command, const struct place *read);

/* As command_close, for one that writes the place. Its open maps get the new bytes before the event ends. */
cl_int mapped_copy_close(struct command *command, const struct place *written, bool blocking,
                         struct events events);
