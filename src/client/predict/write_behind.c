#include "client/predict/write_behind.h"

#include "base/settings.h"
#include "client/memory/capacity.h"
#include "client/memory/tracking/tracking.h"

/* A queue's. The ids are those of events. */
struct behind {
    uint64_t assumed_until; /* the program takes all up to this for ended */
    uint64_t latest_work;   /* among those, the last that is no write */
};

static const struct attachment_type behind_type = {sizeof(struct behind)};
/* An event's. */
static const struct attachment_type stand_in_type;

enum nature {
    UNFORESEEABLE,
    INCIDENTAL, /* one of our own that has left with all that it needs, or only fills our own memory */
    PLAIN,      /* a write or an unmap */
    WORK,       /* it has left, and gives the host nothing */
};

static uint64_t id_of(const struct command *command)
{
    return command->event->object.id;
}

static bool is_far(cl_command_queue queue)
{
    return node_is_far(queue->unit->node);
}

/* A driver may take memory only at the first write. */
static bool has_room(const struct memory_command *write)
{
    const struct command *command = &write->command;
    size_t count;
    const struct access *accesses = accesses_of(write, &count);
    for (const struct access *each = accesses; each < accesses + count; each++) {
        if (!each->mode) continue;
        if (!each->replica || !memory_is_ordinary(each->memory)) return false;
        if (!each->replica->has_room && (!is_far(command->queue) || each->replica->was_doubted ||
                                         capacity_has_refused(command->queue->unit)))
            return false;
    }
    return true;
}

static enum nature nature_of(const struct command *command)
{
    const struct payload *payload = &command->payload;
    if (object_attachment(command->event, &stand_in_type)) return INCIDENTAL;
    if (command->event->status != CL_SUBMITTED || !dependencies_are_in_queue(command)) return UNFORESEEABLE;
    if (tracking_has_writer(command)) return UNFORESEEABLE;
    const bool has_data = payload->direction == FROM_HOST && !payload->streamed;
    if (!command->admission.needed)
        return has_data && !command->operation->prepare ? INCIDENTAL : UNFORESEEABLE;
    if (!has_data && payload->direction != NO_TRANSFER) return UNFORESEEABLE;
    switch (command->event->type) {
    case CL_COMMAND_WRITE_BUFFER:
    case CL_COMMAND_WRITE_BUFFER_RECT:
    case CL_COMMAND_WRITE_IMAGE:
        return has_data && has_room((const struct memory_command *)command) ? PLAIN : UNFORESEEABLE;
    case CL_COMMAND_UNMAP_MEM_OBJECT:
        return has_room((const struct memory_command *)command) ? PLAIN : UNFORESEEABLE;
    case CL_COMMAND_NDRANGE_KERNEL:
    case CL_COMMAND_TASK:
    case CL_COMMAND_COPY_BUFFER:
    case CL_COMMAND_FILL_BUFFER: return WORK;
    default: return UNFORESEEABLE;
    }
}

static struct command *before(const struct command *command)
{
    return command == command->queue->outstanding ? NULL : command->prev;
}

static bool has_assumed_work(cl_command_queue queue, const struct behind *behind)
{
    return queue->outstanding && id_of(queue->outstanding) <= behind->latest_work;
}

/* Looks at the commands up to `last` that are not assumed yet. */
static bool can_assume(const struct command *last, const struct behind *behind, bool past_work)
{
    if (!queue_in_order(last->queue) || !shortcut_enabled(SHORTCUT_BEHIND)) return false;
    if (!past_work && has_assumed_work(last->queue, behind)) return false;
    for (const struct command *each = last; each && id_of(each) > behind->assumed_until;
         each = before(each)) {
        const enum nature nature = nature_of(each);
        if (nature == UNFORESEEABLE || (nature == WORK && !past_work)) return false;
    }
    return true;
}

static bool assume(struct command *last, bool past_work)
{
    struct behind *behind = object_attach(last->queue, &behind_type);
    if (!behind || !can_assume(last, behind, past_work)) return false;
    struct command *first = last;
    while (before(first) && id_of(before(first)) > behind->assumed_until) first = before(first);
    if (id_of(last) <= behind->assumed_until) return true;
    for (struct command *each = first;; each = each->next) {
        const enum nature nature = nature_of(each);
        if (nature == PLAIN && !coherence_promise((struct memory_command *)each)) return false;
        if (nature == WORK) behind->latest_work = id_of(each);
        if (each == last) break;
    }
    behind->assumed_until = id_of(last);
    if (has_assumed_work(last->queue, behind)) command_assume_end(last);
    return true;
}

cl_int write_behind_await(cl_event event, void *unused)
{
    struct command *write = event->command;
    const struct behind *behind = object_attachment(event->queue, &behind_type);
    const struct command *earlier = write ? before(write) : NULL;
    const bool is_next = !earlier || (behind && id_of(earlier) <= behind->assumed_until);
    if (!write || !(is_next || is_far(event->queue)) || nature_of(write) != PLAIN ||
        !assume(write, is_far(event->queue)))
        return command_await_end(event, unused);
    write->quiet = false;
    return queue_take_error(event->queue);
}

bool write_behind_skip_wait(struct command *command)
{
    const struct behind *behind = object_attachment(command->queue, &behind_type);
    const bool is_assumed = behind && id_of(command) <= behind->assumed_until;
    return (is_assumed || is_far(command->queue)) && assume(command, false);
}

bool write_behind_skip_queue(cl_command_queue queue, bool past_work)
{
    if (!queue->gate) return true;
    return past_work && is_far(queue) ? assume(queue->gate, true) : write_behind_skip_wait(queue->gate);
}

bool write_behind_is_settled(cl_command_queue queue)
{
    static const struct behind none;
    const struct behind *behind = object_attachment(queue, &behind_type);
    if (!queue->gate) return true;
    if (!behind) behind = &none;
    return (id_of(queue->gate) <= behind->assumed_until || is_far(queue)) &&
           can_assume(queue->gate, behind, false);
}

void write_behind_add(struct command *command)
{
    object_attach(command->event, &stand_in_type);
}

bool write_behind_is_assumed(cl_event event)
{
    const struct behind *behind = event->command ? object_attachment(event->queue, &behind_type) : NULL;
    return (behind && event->object.id <= behind->assumed_until) ||
           (event->command && object_attachment(event, &stand_in_type));
}

cl_int write_behind_status(cl_event event, bool for_profile)
{
    if (!write_behind_is_assumed(event)) return event->status;
    return for_profile || nature_of(event->command) == WORK ? event_await(event) : CL_COMPLETE;
}

/* ---- Releases ---- */

static cl_event any_promise(cl_mem storage)
{
    const struct replica *replica;
    LL_FOREACH (storage->replicas, replica)
        FOR_EACH_OVERLAPPING (each, &replica->supplies, memory_range(storage))
            if (supply_of(each)->kind == SUPPLY_PROMISE) return supply_of(each)->command->event;
    return NULL;
}

/* Across distance that is worth a round trip only if the program would see it. */
void write_behind_precede_release(cl_mem memory)
{
    const bool is_watched = memory->object.destructors || memory->storage->object.destructors;
    /* Another thread may go on writing through another handle. */
    uint64_t later_id = object_reserve_id();
    for (cl_event write; (write = any_promise(memory->storage)) && write->object.id < later_id &&
                         (is_watched || !is_far(write->queue));)
        event_await(write);
}
