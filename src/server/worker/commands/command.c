#include "server/worker/commands/command.h"

#include "server/worker/commands/events.h"
#include "server/worker/commands/transfer.h"
#include "server/worker/objects/twins.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/session.h"

#include <sys/param.h>

static bool read_stamps(cl_event first, cl_event last, cl_ulong stamps[STAMP_COUNT])
{
    for (cl_uint i = 0; i < 4; i++)
        if (clGetEventProfilingInfo(i < 3 ? first : last, CL_PROFILING_COMMAND_QUEUED + i, sizeof *stamps,
                                    &stamps[i], NULL))
            return false;
    if (clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_COMPLETE, sizeof *stamps, &stamps[4], NULL))
        stamps[4] = stamps[3];
    return true;
}

static void take_stamps(struct command *command)
{
    struct queue *queue = command->queue;
    cl_event first = command->event, last = command->event;
    if (command->transfer) transfer_events(command->transfer, &first, &last);
    cl_ulong *stamps = malloc(STAMP_COUNT * sizeof *stamps);
    if (!stamps || !DRIVER(read_stamps(first, last, stamps))) {
        free(stamps);
        return;
    }
    /* A marker stands in for some commands, and Intel's driver leaves a marker's stamps at 0. */
    if (stamps[4]) queue->last_stamp = stamps[4];
    for (int i = 4; i >= 0; i--)
        if (!stamps[i]) stamps[i] = i < 4 ? stamps[i + 1] : queue->last_stamp;
    stamps[STAMP_RECEIVED] = stamps[0] - MIN(stamps[0], (cl_ulong)command->held_for);
    command->stamps = stamps;
}

void command_poll(struct command *command)
{
    if (command->status <= CL_COMPLETE) return;
    if (command_needs_no_driver(command)) {
        command->status = CL_COMPLETE;
        return;
    }
    command->status = command->transfer ? transfer_advance(command->transfer)
                                        : event_state(command->event, command->queue->device);
    if (command->status == CL_COMPLETE && command->asked.flags & COMMAND_PROFILED) take_stamps(command);
}

/* No other end is reported in between, so it has the changes of all that the client knows to have ended. */
static struct blob collect(const struct command *command)
{
    static struct bytes collected;
    struct cursor in = cursor_over(command->operation);
    struct wire_collect asked;
    wire_get_collect(&in, &asked);
    collected.size = 0;
    twins_collect(command->queue->object.parent, &asked, &collected);
    return bytes_blob(&collected);
}

void command_report_end(struct command *command)
{
    uint64_t checksum;
    struct wire_done done = {command->asked.id, command->status};
    cl_event first = command->event, last;
    if (command->transfer) transfer_events(command->transfer, &first, &last);
    done.ran = first != NULL;
    bool completed = command->status == CL_COMPLETE;
    if (completed) done.data = (struct blob){command->data.memory, command->result_size};
    if (completed && command->tag == WIRE_TAG_digest) {
        checksum = digest_sum(done.data);
        done.data = BLOB_OF(checksum);
    }
    if (completed && command->tag == WIRE_TAG_collect) done.data = collect(command);
    if (completed && command->stamps)
        done.stamps = (struct blob){command->stamps, STAMP_COUNT * sizeof(cl_ulong)};
    wire_put_done(session_begin(), &done);
    session_end();
    if (!completed || command->asked.flags & COMMAND_AWAITED) session_want_flush();
    limits_return_queued(command->result_size);
}

void command_free_resources(struct command *command)
{
    staging_take_back(&command->data);
    transfer_free(command->transfer);
    if (command->tag == WIRE_TAG_digest) digest_end(&command->digest, command->status == CL_COMPLETE);
    free(command->stamps);
    free(command->waits);
}

void command_release(struct command *command)
{
    if (--command->references) return;
    if (command->event) DRIVER(clReleaseEvent(command->event));
    free(command);
}
