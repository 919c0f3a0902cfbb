#include "client/memory/allocation.h"

#include "client/memory/capacity.h"
#include "client/memory/operations.h"

enum {
    LARGEST_SNAPSHOT = 8 << 20
}; /* initial data beyond this is sent at once, where its device is certain */

static cl_int place_with_verdict(cl_mem storage, struct unit *unit)
{
    /* What a pool has just released may still be in use, and waiting is better than a needless refusal. */
    if (memory_awaits_release() && capacity_passes_cap(unit, memory_footprint(storage)))
        commands_await_sent(unit->node);
    bool may_get_room = memory_awaits_release(); /* which may be over by the time that a refusal is here */
    cl_int status = memory_place_checked(storage, unit, WAIT_ALWAYS);
    if (is_lack_of_room(status) && may_get_room) {
        commands_await_sent(unit->node);
        status = memory_place_checked(storage, unit, WAIT_ALWAYS);
    }
    TRY(status);
    capacity_note_grant(unit);
    memory_replica(storage, unit)->was_doubted = true;
    return CL_SUCCESS;
}

static bool is_in_doubt(cl_mem storage, const struct unit *unit)
{
    const struct replica *replica = memory_replica(storage, unit);
    size_t size = memory_footprint(storage);
    return size && !(replica && instance_exists(&replica->instance)) && capacity_is_in_doubt(unit, size);
}

/* With a verdict if its storage is new there and in doubt. */
static cl_int place_on(cl_mem memory, struct unit *unit)
{
    TRY(unit_bind(unit));
    if (is_in_doubt(memory->storage, unit)) TRY(place_with_verdict(memory->storage, unit));
    return memory_place(memory, unit) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* Only a driver knows whether an image or a pipe is valid. One unit that can make it is enough. */
static cl_int place_somewhere(cl_mem memory)
{
    cl_context context = memory->object.context;
    cl_int status = NODE_LOST;
    for (struct unit *unit = context->units; status && unit < context->units + context->unit_count; unit++) {
        if (unit_bind(unit)) continue;
        status = is_in_doubt(memory->storage, unit) ? place_with_verdict(memory->storage, unit) : CL_SUCCESS;
        if (!status) status = memory_place_checked(memory, unit, WAIT_IF_NEW);
    }
    return status;
}

/* Among several units, a buffer's first use decides where it goes. So it is refused only if none has room. */
static cl_int check_caps(cl_mem buffer)
{
    cl_context context = buffer->object.context;
    struct unit *full = NULL;
    for (struct unit *unit = context->units; unit < context->units + context->unit_count; unit++) {
        if (unit_bind(unit)) continue;
        if (!capacity_passes_cap(unit, buffer->size)) return CL_SUCCESS;
        if (!full) full = unit;
    }
    return full ? place_with_verdict(buffer, full) : CL_SUCCESS;
}

cl_int allocation_start(cl_mem memory)
{
    cl_context context = memory->object.context;
    struct unit *unit = context->units;
    bool is_buffer = memory->type == CL_MEM_OBJECT_BUFFER;
    if (memory_is_image(memory) || (!is_buffer && context->unit_count == 1)) return place_somewhere(memory);
    if (!is_buffer || !memory_footprint(memory)) return CL_SUCCESS;
    if (context->unit_count > 1) return check_caps(memory);
    /* Under a cap it takes its room now, so that the call which passes the cap is the one that fails. */
    bool is_due = !unit_bind(unit) && (capacity_is_capped(unit) || is_in_doubt(memory, unit));
    return is_due ? place_on(memory, unit) : CL_SUCCESS;
}

/* ---- Drivers that take memory at its first use ---- */

/* A migration of our own. It waits for no event and needs no contents, so the driver sees it at once. */
static cl_int try_first_use(struct replica *replica, cl_command_queue queue)
{
    struct migration *probe =
        command_new(&migration_operation, sizeof *probe, queue, CL_COMMAND_MIGRATE_MEM_OBJECTS);
    if (!probe) return CL_OUT_OF_HOST_MEMORY;
    bool accepted = false;
    access_range(&probe->base, replica->memory, 0, (struct range){0});
    cl_int status =
        command_close_with(&probe->base.command, command_await_acceptance, &accepted, (struct events){0});
    if (accepted) replica->was_doubted = false;
    return status;
}

cl_int allocation_precede_migration(cl_mem memory, cl_command_queue queue)
{
    TRY(place_on(memory, queue->unit));
    struct replica *replica = memory_replica(memory->storage, queue->unit);
    if (!replica->was_doubted || replica->has_room) return CL_SUCCESS;
    bool may_get_room = memory_awaits_release();
    cl_int status = try_first_use(replica, queue);
    if (!is_lack_of_room(status) || !may_get_room) return status;
    commands_await_sent(queue->unit->node);
    return try_first_use(replica, queue);
}

/* ---- Initial data ---- */

static cl_int send_now(cl_mem storage, const void *data)
{
    struct unit *unit = storage->object.context->units;
    TRY(unit_bind(unit));
    struct transfer *write =
        command_new(&transfer_operation, sizeof *write, queue_for_service(unit, unit->first_device),
                    CL_COMMAND_WRITE_BUFFER);
    if (!write) return CL_OUT_OF_HOST_MEMORY;
    struct place place = place_of_range(storage, memory_range(storage));
    transfer_set(write, &place, FROM_HOST, place_in_shadow(&place, data));
    cl_int status = command_close(&write->base.command, true, (struct events){0});
    return status == CL_SUCCESS || status == NODE_LOST ? status : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static cl_int take_snapshot(cl_mem storage, const void *data)
{
    /* The padding after an image's last row need not exist. */
    struct place place = place_of_range(storage, memory_range(storage));
    struct region given = place_in_shadow(&place, data);
    if (!shadow_make(storage)) return CL_OUT_OF_HOST_MEMORY;
    memcpy(storage->contents.shadow.base, data, range_size(region_span(&given)));
    return CL_SUCCESS;
}

cl_int allocation_take_host_data(cl_mem storage, void *host_pointer)
{
    struct contents *contents = &storage->contents;
    struct range all = memory_range(storage);
    if (!host_pointer) return CL_SUCCESS;
    if (storage->flags & CL_MEM_USE_HOST_PTR) {
        contents->shadow.base = storage->host_pointer = host_pointer;
        contents->shadow.kind = SHADOW_BORROWED;
        if (memory_is_tracked(storage)) return CL_SUCCESS;
    } else if (storage->size > LARGEST_SNAPSHOT && storage->object.context->device_count == 1) {
        return send_now(storage, host_pointer);
    } else {
        TRY(take_snapshot(storage, host_pointer));
    }
    bool noted = ranges_add(&contents->shadow.initial, all) && ranges_add(&contents->written, all);
    return noted ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}
