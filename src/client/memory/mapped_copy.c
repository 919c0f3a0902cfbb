#include "client/memory/mapped_copy.h"

#include "client/memory/mapping.h"

#include <sys/param.h>

static cl_int end_exchange(struct command *command, cl_int status)
{
    cl_mem storage = ((struct transfer *)command)->place.memory->storage;
    storage->contents.shadow.transfers--;
    shadow_leave(storage, region_span(&command->payload.host));
    return coherence_settle(command, status);
}

/* A transfer between a place and the shadow, whose pages stay meanwhile. */
static const struct operation exchange_operation = {"transfer", coherence_plan, transfer_encode,
                                                    end_exchange};

static void exchange_set(struct transfer *exchange, const struct place *place, enum direction direction)
{
    cl_mem storage = place->memory->storage;
    storage->contents.shadow.transfers++;
    transfer_set(exchange, place, direction, place_in_shadow(place, storage->contents.shadow.base));
}

/* Whether the map has ended by the time that the command runs, and the unmap is yet to come. */
static bool surrounds(const struct mapping *mapping, const struct command *command)
{
    return mapping_is_open(mapping) &&
           (mapping->state == MAPPED ||
            (mapping->map && mapping->map->queue == command->queue && queue_in_order(command->queue)));
}

/* Narrows a place to what lies within another, where their shapes allow. Returns false if nothing does. */
static bool narrow(struct place *place, const struct place *within)
{
    if (place->memory == within->memory && memory_is_image(place->memory)) {
        for (int i = 0; i < 3; i++) {
            size_t *origin = &place->origin.at[i], *extent = &place->extent.at[i];
            struct range common = range_common(
                (struct range){*origin, *origin + *extent},
                (struct range){within->origin.at[i], within->origin.at[i] + within->extent.at[i]});
            if (range_empty(common)) return false;
            *origin = common.start;
            *extent = range_size(common);
        }
    } else if (place_is_linear(place)) {
        struct range own = place_addresses(place), common = range_common(own, place_addresses(within));
        size_t offset = place_span(place).start - place->memory->offset;
        if (range_empty(common)) return false;
        *place = place_linear(place->memory, offset + (common.start - own.start), range_size(common));
    }
    return true;
}

void mapped_copy_precede(struct command *command, const struct place *read)
{
    const struct shadow *shadow = &read->memory->storage->contents.shadow;
    struct command *first = NULL;
    FOR_EACH_OVERLAPPING (each, &shadow->write_maps, place_addresses(read)) {
        const struct mapping *mapping = mapping_of(each);
        struct place place = mapping->place;
        if (!surrounds(mapping, command) || !narrow(&place, read)) continue;
        struct transfer *write =
            command_new(&exchange_operation, sizeof *write, command->queue, CL_COMMAND_WRITE_BUFFER);
        if (!write) {
            command->error = CL_OUT_OF_HOST_MEMORY;
            break;
        }
        exchange_set(write, &place, FROM_HOST);
        if (mapping->map) dependency_add(&write->base.command, mapping->map->event, ON_SUCCESS);
        if (!first) first = &write->base.command;
    }
    command_follow_helpers(command, first);
}

/* The addresses from the first to the last that the command's open maps have of the place. */
static struct range mapped_hull(const struct command *command, const struct place *place)
{
    const struct shadow *shadow = &place->memory->storage->contents.shadow;
    const struct intervals *sets[] = {&shadow->read_maps, &shadow->write_maps};
    struct range hull = {SIZE_MAX, 0}, addresses = place_addresses(place);
    for (size_t i = 0; i < COUNT(sets); i++) {
        FOR_EACH_OVERLAPPING (each, sets[i], addresses)
            if (surrounds(mapping_of(each), command))
                hull = (struct range){MIN(hull.start, each->range.start), MAX(hull.end, each->range.end)};
    }
    return range_common(hull, addresses);
}

cl_int mapped_copy_close(struct command *command, const struct place *written, bool blocking,
                         struct events events)
{
    struct range hull = place_may_be_mapped(written) ? mapped_hull(command, written) : (struct range){0};
    if (range_empty(hull)) return command_close(command, blocking, events);
    struct place place = *written;
    if (place_is_linear(&place)) {
        size_t offset = place_span(&place).start - place.memory->offset;
        place = place_linear(place.memory, offset + (hull.start - place_addresses(&place).start),
                             range_size(hull));
    }
    /* The program gets the event of a second command, which reads the bytes back. */
    struct transfer *read;
    command->quiet = true;
    command_launch(command);
    cl_int status = COMMAND_OPEN(&read, &exchange_operation, command->queue, command->event->type,
                                 (struct events){.out = events.out});
    if (status) {
        commands_advance();
        return status;
    }
    exchange_set(read, &place, TO_HOST);
    dependency_add(&read->base.command, command->event, ON_SUCCESS);
    return command_close(&read->base.command, blocking, events);
}
