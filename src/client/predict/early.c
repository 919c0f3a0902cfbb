#include "client/predict/early.h"

#include "base/settings.h"
#include "client/memory/map.h"
#include "client/memory/tracking/collect.h"
#include "client/predict/read_ahead.h"
#include "client/predict/write_behind.h"

static bool has_nothing_to_wait_for(cl_command_queue queue, struct events events)
{
    if (events_check(queue, events) || node_lost(queue->unit->node)) return false;
    for (cl_uint i = 0; i < events.wait_count; i++)
        if (events.waits[i]->status != CL_COMPLETE) return false;
    return true;
}

static bool wants_profile(cl_command_queue queue, struct events events)
{
    return events.out && queue->flags & CL_QUEUE_PROFILING_ENABLE;
}

static cl_int give_event(cl_command_queue queue, cl_command_type type, struct events events)
{
    if (!events.out) return CL_SUCCESS;
    cl_event event = event_new(queue->object.context, queue, type);
    if (!event) return CL_OUT_OF_HOST_MEMORY;
    event->status = CL_COMPLETE;
    TRY(object_publish(event));
    *events.out = event;
    return CL_SUCCESS;
}

/* Only a call that waits may tell of an earlier command's failure. */
static cl_int earlier_error(cl_command_queue queue, bool blocking)
{
    return blocking ? queue_take_error(queue) : CL_SUCCESS;
}

/* Whether no unit has anything for the host's memory, which a call that returns at once could not bring. */
static bool host_is_up_to_date(cl_command_queue queue)
{
    return !collect_is_due(queue->object.context);
}

/* Its bytes are then the newest. */
static bool is_at_home(cl_command_queue queue, const struct place *place)
{
    return memory_is_tracked(place->memory) && !queue->outstanding && !queue->unit->assumed &&
           shortcut_enabled(SHORTCUT_AHEAD);
}

/* ---- Reads ---- */

/* The read is made all the same, into the void, so that its event has the times of a real one. */
struct profiled_read {
    struct transfer transfer;
    uint8_t bytes[];
};

static cl_int read_for_profile(cl_command_queue queue, const struct place *place, struct events events)
{
    struct profiled_read *read;
    TRY(command_open(&read, &transfer_operation, sizeof *read + place_size(place), queue,
                     CL_COMMAND_READ_BUFFER, events));
    transfer_set(&read->transfer, place, TO_HOST, region_linear(read->bytes, place_size(place)));
    write_behind_add(&read->transfer.base.command);
    return command_close(&read->transfer.base.command, false, events);
}

bool early_read(cl_command_queue queue, const struct place *place, void *to, bool blocking,
                struct events events, cl_int *status)
{
    const bool profiles = wants_profile(queue, events);
    if (profiles && (!node_is_far(queue->unit->node) || place_size(place) > LARGEST_INLINE)) return false;
    if (!has_nothing_to_wait_for(queue, events) || !write_behind_is_settled(queue) ||
        !host_is_up_to_date(queue))
        return false;
    const uint8_t *bytes =
        !profiles && is_at_home(queue, place)
            ? (const uint8_t *)place->memory->storage->host_pointer + place_span(place).start
            : read_ahead_take(queue, place);
    if (!bytes || !host_is_up_to_date(queue) || !write_behind_skip_queue(queue, false)) return false;
    memmove(to, bytes, place_size(place));
    if (!(*status = earlier_error(queue, blocking)))
        *status = profiles ? read_for_profile(queue, place, events)
                           : give_event(queue, CL_COMMAND_READ_BUFFER, events);
    return true;
}

/* ---- Maps ---- */

/* Initial data that is only here has to reach the device before an unmap can write around it. */
static bool is_simple(const struct place *place, cl_map_flags flags)
{
    const struct ranges *initial = &place->memory->storage->contents.shadow.initial;
    return map_can_be_at_once(place) && (flags == CL_MAP_READ || !ranges_overlap(initial, place_span(place)));
}

bool early_map(void **address, cl_command_queue queue, const struct place *place, cl_map_flags flags,
               bool blocking, struct events events, cl_int *status)
{
    if (!shortcut_enabled(SHORTCUT_AHEAD) || wants_profile(queue, events) ||
        !has_nothing_to_wait_for(queue, events) || !is_simple(place, flags) || !host_is_up_to_date(queue))
        return false;
    const bool needs_bytes = map_needs_bytes(place, flags);
    const uint8_t *bytes =
        needs_bytes && write_behind_is_settled(queue) ? read_ahead_take(queue, place) : NULL;
    if (memory_is_tracked(place->memory) ? !is_at_home(queue, place)
        : needs_bytes                    ? !bytes || !is_simple(place, flags) || !host_is_up_to_date(queue)
                                         : !node_is_far(queue->unit->node))
        return false;
    if (!write_behind_skip_queue(queue, !needs_bytes && blocking && !events.out)) return false;
    if (!(*status = earlier_error(queue, blocking)) &&
        !(*status = give_event(queue, CL_COMMAND_MAP_BUFFER, events)))
        *status = map_at_once(address, place, flags, bytes);
    return true;
}
