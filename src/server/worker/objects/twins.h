/* Allocations that the host works in as well. Each has a twin, which holds what the client has of it. So the
 * difference is what commands have written. A twin is a buffer of its own, which a move carries like any
 * other. */
#pragma once

#include "server/worker/objects/objects.h"

cl_int twin_make(uint64_t id, uint64_t allocation);

/* Makes its buffer, which only a move needs. */
cl_int twin_expose(struct memory *memory);

/* Stores the host's changes. */
cl_int twin_patch(const struct wire_changes *changes);

/* Appends `collected changes*`, for the allocations of a context. */
void twins_collect(const struct object *context, const struct wire_collect *asked, struct bytes *out);

cl_int twins_agree(const struct wire_agree *asked);
