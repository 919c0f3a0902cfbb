#include "server/worker/schedule.h"

#include "server/worker/operations.h"
#include "server/worker/output.h"
#include "server/worker/requests.h"
#include "server/worker/session.h"
#include "server/worker/transfer.h"

#include <sys/param.h>

/* Ends that nobody awaits are still reported after this many commands, so that the client can free them. */
enum { LONGEST_SILENCE = 64 };

struct command {
    struct wire_command asked; /* points into `message` */
    struct blob operation;
    struct queue *queue; /* NULL once it has failed */
    cl_event event;
    struct transfer *transfer;
    struct bytes result; /* of a read that is not streamed */
    int64_t held_for;    /* if it is profiled: the time of its arrival, and then how long it was held */
    cl_int status;
    bool wakes; /* the driver will call back */
    struct command *prev, *next;
    UT_hash_handle hh;
    uint8_t message[];
};

static struct command *commands; /* by id; one that is not here has ended well */
static struct queue *busy_queues;
static bool some_ended; /* so a held command may be able to start */

static struct command *find(uint64_t id)
{
    struct command *command;
    HASH_FIND(hh, commands, &id, sizeof id, command);
    return command;
}

static void discard(struct command *command)
{
    HASH_DEL(commands, command);
    free(command);
}

void schedule_forget(uint64_t id)
{
    struct command *command = find(id);
    if (command && !command->queue) discard(command);
}

cl_int event_state(cl_event event)
{
    cl_int state;
    TRY(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    /* Polling alone is no synchronization point. */
    return state == CL_COMPLETE ? clWaitForEvents(1, &event) : state;
}

/* ---- Ending ---- */

static bool read_stamps(struct queue *queue, cl_event first, cl_event last, cl_ulong stamps[STAMP_COUNT])
{
    for (cl_uint i = 0; i < 4; i++)
        if (clGetEventProfilingInfo(i < 3 ? first : last, CL_PROFILING_COMMAND_QUEUED + i, sizeof *stamps,
                                    &stamps[i], NULL))
            return false;
    if (clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_COMPLETE, sizeof *stamps, &stamps[4], NULL))
        stamps[4] = stamps[3];
    /* A marker stands in for some commands, and Intel's driver leaves a marker's stamps at 0. */
    if (stamps[4]) queue->last_stamp = stamps[4];
    for (int i = 4; i >= 0; i--)
        if (!stamps[i]) stamps[i] = i < 4 ? stamps[i + 1] : queue->last_stamp;
    return true;
}

static void report(const struct command *command, cl_int status)
{
    cl_ulong stamps[STAMP_COUNT];
    struct wire_done done = {command->asked.id, status, {stamps, 0}, {0}};
    cl_event first = command->event, last = command->event;
    if (command->transfer) transfer_events(command->transfer, &first, &last);
    if (status == CL_COMPLETE) done.data = bytes_blob(&command->result);
    if (status == CL_COMPLETE && command->asked.flags & COMMAND_PROFILED &&
        read_stamps(command->queue, first, last, stamps)) {
        stamps[STAMP_RECEIVED] = stamps[0] - MIN(stamps[0], (cl_ulong)command->held_for);
        done.stamps.size = sizeof stamps;
    }
    wire_put_done(session_begin(), &done);
    session_end();
    if (status != CL_COMPLETE || command->asked.flags & COMMAND_AWAITED) session_hurry();
}

/* The command is on no list. A failed one stays known, for those that the client has sent to wait for it. */
static void end(struct command *command, cl_int status)
{
    report(command, status);
    if (command->event) clReleaseEvent(command->event);
    transfer_free(command->transfer);
    bytes_free(&command->result);
    command->queue = NULL;
    some_ended = true;
    if (status == CL_COMPLETE) discard(command);
}

static bool is_launch(const struct command *command)
{
    struct cursor in = cursor_over(command->operation);
    return wire_peek(&in) == WIRE_TAG_launch;
}

static void harvest(struct queue *queue)
{
    struct command *command, *following, *ended = NULL;
    bool printed = false;
    DL_FOREACH_SAFE (queue->running, command, following) {
        command->status =
            command->transfer ? transfer_advance(command->transfer) : event_state(command->event);
        if (command->status > CL_COMPLETE && queue->in_order) break;
        if (command->status > CL_COMPLETE) continue;
        DL_DELETE(queue->running, command);
        DL_APPEND(ended, command);
        printed |= is_launch(command);
    }
    if (printed) output_forward();
    DL_FOREACH_SAFE (ended, command, following) end(command, command->status);
}

/* ---- Starting ---- */

static cl_int enqueue(struct command *command, const struct enqueue *how, struct cursor *in)
{
    uint32_t tag = wire_peek(in);
    if (tag != WIRE_TAG_read && tag != WIRE_TAG_write) return enqueue_operation(how, in);
    struct box box;
    TRY(box_of_transfer(in, &box));
    if (command->asked.flags & COMMAND_STREAMED) {
        command->transfer = transfer_start(&command->asked, command->queue, &box, tag == WIRE_TAG_read);
        return command->transfer ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    }
    if (tag == WIRE_TAG_write)
        return box.size == command->asked.data.size ? enqueue_write(how, &box, command->asked.data.data)
                                                    : CL_INVALID_VALUE;
    if (box.size > LARGEST_INLINE) return CL_INVALID_VALUE;
    if (!bytes_reserve(&command->result, box.size)) return CL_OUT_OF_HOST_MEMORY;
    command->result.size = box.size;
    return enqueue_read(how, &box, command->result.data);
}

/* Collects the driver's events to wait for. Returns CL_QUEUED where something else has to end first. */
static cl_int gather_waits(const struct command *command, struct bytes *events)
{
    bool streamed = command->asked.flags & COMMAND_STREAMED;
    const struct queue *queue = command->queue;
    if (queue->in_order && queue->running && (streamed || queue->running->transfer)) return CL_QUEUED;
    for (size_t i = 0; i < u64s_count(command->asked.wait_ids); i++) {
        struct command *earlier = find(u64s_at(command->asked.wait_ids, i));
        if (!earlier) continue;
        if (!earlier->queue) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        if (streamed || !earlier->event || earlier->queue->object.parent != queue->object.parent) {
            earlier->asked.flags |= COMMAND_AWAITED;
            return CL_QUEUED;
        }
        bytes_put(events, &earlier->event, sizeof(cl_event));
    }
    return events->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

/* Returns false if the command stays held. */
static bool start(struct command *command)
{
    static struct bytes events;
    struct queue *queue = command->queue;
    bytes_clear(&events);
    cl_int status = gather_waits(command, &events);
    if (status == CL_QUEUED) return false;
    if (command->asked.flags & COMMAND_PROFILED) command->held_for = clock_now() - command->held_for;
    struct enqueue how = {queue->object.queue, queue->device, (cl_uint)(events.size / sizeof(cl_event)),
                          (const cl_event *)(void *)events.data, &command->event};
    struct cursor in = cursor_over(command->operation);
    if (!status) status = enqueue(command, &how, &in);
    if (in.failed) session_refuse("it sent a malformed command");
    DL_DELETE(queue->held, command);
    queue->unflushed |= !status;
    if (!status) {
        DL_APPEND(queue->running, command);
        return true;
    }
    command->event = NULL;
    end(command, status < 0 ? status : CL_OUT_OF_RESOURCES);
    return true;
}

cl_int serve_command(const struct wire_command *asked, struct request *request)
{
    if (find(asked->id)) session_refuse("it used an id twice");
    struct command *command = malloc(sizeof *command + request->message.size);
    if (!command) session_refuse("out of memory");
    *command = (struct command){.held_for = asked->flags & COMMAND_PROFILED ? clock_now() : 0};
    memcpy(command->message, request->message.data, request->message.size);
    struct cursor in = {command->message, request->message.size, false};
    wire_get_command(&in, &command->asked);
    command->operation = cursor_rest(&in);
    HASH_ADD(hh, commands, asked.id, sizeof asked->id, command);
    if (!command->hh.tbl) session_refuse("out of memory");

    cl_int status;
    struct queue *queue = command->queue = object_find(asked->queue, KIND_QUEUE, &status);
    if (!queue) {
        end(command, status);
        return status;
    }
    if (!queue->listed) {
        DL_APPEND(busy_queues, queue);
        object_hold(queue);
        queue->listed = true;
    }
    DL_APPEND(queue->held, command);
    if (!queue->in_order || queue->held == command) start(command);
    return CL_SUCCESS;
}

/* ---- The rounds ---- */

/* A batch leaves the client only on a flush or in place of one, so all that has arrived is flushed. */
static void flush_all(void)
{
    struct queue *queue;
    DL_FOREACH (busy_queues, queue) {
        if (queue->unflushed) clFlush(queue->object.queue);
        queue->unflushed = false;
    }
}

/* Returns whether any command has left the held ones. */
static bool start_all_held(void)
{
    bool started = false;
    struct queue *queue;
    struct command *command, *following;
    DL_FOREACH (busy_queues, queue) {
        DL_FOREACH_SAFE (queue->held, command, following) {
            if (start(command))
                started = true;
            else if (queue->in_order)
                break;
        }
    }
    return started;
}

static bool unlist_empty_queues(void)
{
    bool emptied = false;
    struct queue *queue, *following;
    DL_FOREACH_SAFE (busy_queues, queue, following) {
        if (queue->held || queue->running) continue;
        DL_DELETE(busy_queues, queue);
        queue->listed = false;
        object_drop(queue);
        emptied = true;
    }
    if (emptied) session_hurry();
    return emptied;
}

bool schedule_advance(void)
{
    /* A command that has started may free others as well: they can now wait for it in the driver. */
    for (bool started = false, again = true; again; again = started) {
        struct queue *queue;
        flush_all();
        DL_FOREACH (busy_queues, queue) harvest(queue);
        bool changed = some_ended || started;
        some_ended = false;
        started = changed && start_all_held();
    }
    return unlist_empty_queues();
}

static void wake_at_end_of(struct command *command)
{
    if (!command->wakes && command->event) session_wake_at_end_of(command->event);
    command->wakes = true;
}

bool schedule_prepare_to_sleep(void)
{
    struct queue *queue;
    struct command *command;
    DL_FOREACH (busy_queues, queue) {
        unsigned silent = 0;
        DL_FOREACH (queue->running, command) {
            bool matters = !queue->in_order || !command->next || command->asked.flags & COMMAND_AWAITED ||
                           command->wakes || ++silent == LONGEST_SILENCE;
            if (matters) wake_at_end_of(command);
            if (matters && queue->in_order) break;
        }
    }
    return busy_queues != NULL;
}
