#include "client/memory/unmap.h"

#include "client/memory/mapping.h"

#include <sys/param.h>

struct unmap {
    struct transfer transfer;
    struct unmapping of; /* `written_back` turns NULL if there is nothing to write */
    bool is_decided;
    uint8_t *copy;             /* of the program's memory */
    struct unmap *prev, *next; /* among the borrowers */
};

/* A storage's unmaps that may still read the program's own memory. */
static const struct attachment_type borrowers_type = {sizeof(struct unmap *)};

static struct command *command_of(struct unmap *unmap)
{
    return &unmap->transfer.base.command;
}

static void stop_borrowing(struct unmap *unmap)
{
    struct unmap **borrowers = object_attachment(unmap->of.closed->place.memory->storage, &borrowers_type);
    if (unmap->prev) DL_DELETE(*borrowers, unmap);
    unmap->prev = NULL;
}

/* NULL when memory has run out. */
static uint8_t *packed_copy(const struct region *region)
{
    uint8_t *copy = malloc(MAX(region->size, 1));
    if (copy) region_pack(region, (struct range){0, region->size}, copy);
    return copy;
}

static bool equals_packed(const struct region *region, const uint8_t *packed)
{
    for (size_t at = 0, run; at < region->size; at += run) {
        const uint8_t *row = region_at(region, at, &run);
        if (memcmp(row, packed + at, run) != 0) return false;
    }
    return true;
}

/* ---- The operation ---- */

static void write_nothing(struct unmap *unmap)
{
    command_of(unmap)->payload = (struct payload){NO_TRANSFER};
    stop_borrowing(unmap);
}

/* The program may have meant an earlier unmap for this mapping, and let kernels write there since. So it is
 * written back a second time only if the host's bytes have changed. */
static void decide(struct unmap *unmap)
{
    struct mapping *mapping = unmap->of.written_back;
    struct region host = command_of(unmap)->payload.host;
    unmap->is_decided = true;
    if (command_of(unmap)->payload.direction == NO_TRANSFER) return;
    bool is_last = mapping == unmap->of.closed;
    if (is_last) mapping->draining = command_of(unmap);
    if (memory_is_tracked(mapping->place.memory) || mapping->state == MAP_FAILED_TO_ARRIVE ||
        (mapping->twin && equals_packed(&host, mapping->twin))) {
        write_nothing(unmap);
        return;
    }
    free(mapping->twin);
    mapping->twin = is_last || mapping->state != MAPPED ? NULL : packed_copy(&host);
    transfer_set(&unmap->transfer, &mapping->place, FROM_HOST, host);
}

static cl_int prepare_unmap(struct command *command)
{
    struct unmap *unmap = (struct unmap *)command;
    if (!unmap->is_decided) decide(unmap);
    return coherence_plan(command);
}

static cl_int end_unmap(struct command *command, cl_int status)
{
    struct unmap *unmap = (struct unmap *)command;
    struct mapping *written_back = unmap->of.written_back;
    stop_borrowing(unmap);
    if (written_back && written_back->draining == command) written_back->draining = NULL;
    if (written_back && status < 0) {
        free(written_back->twin);
        written_back->twin = NULL;
    }
    /* The shadow's pages go back only once the books say that it has no initial data there. */
    cl_mem memory = object_hold(unmap->of.closed->place.memory);
    status = coherence_settle(command, status);
    mapping_drop(written_back);
    mapping_drop(unmap->of.closed);
    object_drop(memory);
    free(unmap->copy);
    return status;
}

static void set_write_back(struct unmap *unmap, struct mapping *mapping)
{
    struct command *command = command_of(unmap);
    cl_mem storage = mapping->place.memory->storage;
    command->payload = (struct payload){FROM_HOST, mapping->region};
    /* What a failed map has left in the shadow must not be written. */
    if (mapping->map) dependency_add(command, mapping->map->event, ON_SUCCESS);
    if (storage->contents.shadow.kind != SHADOW_BORROWED) return;
    struct unmap **borrowers = object_attach(storage, &borrowers_type);
    if (borrowers)
        DL_APPEND(*borrowers, unmap);
    else
        command->error = CL_OUT_OF_HOST_MEMORY;
}

cl_int unmap_enqueue(cl_command_queue queue, cl_command_type type, cl_mem memory, void *address,
                     struct events events)
{
    static const struct operation operation = {"unmap", prepare_unmap, transfer_encode, end_unmap};
    struct unmapping of = mappings_find(memory, address);
    struct unmap *unmap;
    if (!of.closed) return CL_INVALID_VALUE;
    TRY(COMMAND_OPEN(&unmap, &operation, queue, type, events));
    unmap->of = (struct unmapping){mapping_hold(of.closed), mapping_hold(of.written_back)};
    access_range(&unmap->transfer.base, memory, 0, (struct range){0});
    if (of.written_back) set_write_back(unmap, of.written_back);
    mapping_close(of.closed);
    return command_close(command_of(unmap), false, events);
}

/* ---- Letting go of the program's memory ---- */

/* Returns false if only waiting for the unmap will do. */
static bool let_go(struct unmap *unmap)
{
    struct command *command = command_of(unmap);
    struct payload *payload = &command->payload;
    if (memory_is_tracked(unmap->of.closed->place.memory) && !unmap->is_decided) {
        write_nothing(unmap);
        return true;
    }
    /* A copy would lack what a read has yet to bring, and the program keeps its memory for that read. */
    if (payloads_expected(region_span(&payload->host))) {
        if (unmap->is_decided) return false;
        stop_borrowing(unmap); /* it may be waiting for the program */
        return true;
    }
    bool is_mapped = unmap->of.written_back->state == MAPPED;
    if (!is_mapped && !unmap->is_decided) {
        write_nothing(unmap); /* the program cannot have stored anything */
        return true;
    }
    if (!is_mapped || payload->motion == MOVING) return false;
    bool has_left = command->sent && !command->dependencies.deliveries &&
                    (!payload->streamed || payload->motion == MOVED);
    if (!has_left) {
        if (!(unmap->copy = packed_copy(&payload->host))) return false;
        payload->host = region_linear(unmap->copy, payload->host.size);
    }
    stop_borrowing(unmap);
    return true;
}

void unmaps_let_go(cl_mem storage)
{
    struct unmap **borrowers = object_attachment(storage, &borrowers_type);
    while (borrowers && *borrowers)
        if (!let_go(*borrowers)) event_await(command_of(*borrowers)->event);
}
