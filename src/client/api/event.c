#include "client/core/answer.h"
#include "client/predict/read_ahead.h"
#include "client/predict/write_behind.h"

static cl_int create_user_event(cl_event *made, cl_context context)
{
    TRY(object_check(context, KIND_CONTEXT));
    *made = event_new(context, NULL, CL_COMMAND_USER);
    return *made ? object_publish(*made) : CL_OUT_OF_HOST_MEMORY;
}

cl_event clCreateUserEvent(cl_context context, cl_int *status)
{
    RETURN_MADE(cl_event, status, create_user_event(&made, context));
}

cl_int clSetUserEventStatus(cl_event event, cl_int status)
{
    LOCKED;
    if (!object_is(event, KIND_EVENT) || event->queue) return CL_INVALID_EVENT;
    if (status > CL_COMPLETE) return CL_INVALID_VALUE;
    if (event_has_ended(event)) return CL_INVALID_OPERATION;
    event->cancelled = status < 0;
    commands_signal(event, status);
    return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event event, cl_int status, event_function function, void *data)
{
    LOCKED;
    TRY(object_check(event, KIND_EVENT));
    if (!function || status < CL_COMPLETE || status > CL_SUBMITTED) return CL_INVALID_VALUE;
    return event_add_callback(event, status, function, data);
}

struct awaited {
    const cl_event *events;
    cl_uint count, ended;
};

static bool all_have_ended(void *argument)
{
    struct awaited *awaited = argument;
    for (cl_event event; awaited->ended < awaited->count; awaited->ended++) {
        event = awaited->events[awaited->ended];
        if (!event_has_ended(event) &&
            !(event->command && write_behind_is_assumed(event) && write_behind_skip_wait(event->command)))
            return false;
    }
    return true;
}

/* Waiting for a queue's last command is as good as finishing it. */
static void anticipate(cl_event event)
{
    struct command *command = event->command;
    if (!command || write_behind_skip_wait(command)) return;
    if (queue_in_order(event->queue) ? event->queue->gate == command
                                     : event->queue->outstanding->prev == command)
        read_ahead_start(event->queue, WAIT_FOR_QUEUE);
}

static void await_all(cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++) anticipate(events[i]);
    result_handlers.anticipate(events, count);
    client_wait(all_have_ended, &(struct awaited){events, count, 0});
    for (cl_uint i = 0; i < count; i++) event_await_results(events[i]);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    LOCKED;
    if (count == 0 || !events) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        TRY(object_check(events[i], KIND_EVENT));
        if (events[i]->object.context != events[0]->object.context) return CL_INVALID_CONTEXT;
    }
    /* A callback may release an event while we wait for it. */
    for (cl_uint i = 0; i < count; i++) object_hold(events[i]);
    await_all(count, events);
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++)
        if (events[i]->status < 0) status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    /* What they have brought may lack the work of an earlier command, whose call had returned before it
     * failed. */
    for (cl_uint i = 0; i < count; i++) {
        if (!status && events[i]->queue && events[i]->queue->error)
            status = queue_take_error(events[i]->queue);
        object_drop(events[i]);
    }
    return status;
}

cl_int clRetainEvent(cl_event event)
{
    return object_retain(event, KIND_EVENT);
}

cl_int clReleaseEvent(cl_event event)
{
    TIMED;
    return object_release(event, KIND_EVENT);
}

/* Programs poll without having flushed. */
static cl_int latest_status(cl_event event, bool for_profile)
{
    if (write_behind_is_assumed(event)) return write_behind_status(event, for_profile);
    if (event->queue && !event_has_ended(event)) {
        if (event->queue->gate == event->command) read_ahead_start(event->queue, WAIT_FOR_QUEUE);
        loop_flush(&client_loop);
        loop_poll(&client_loop);
    }
    return event->status;
}

static cl_int poll_status(cl_event event, bool for_profile)
{
    cl_int status = latest_status(object_hold(event), for_profile);
    if (status <= CL_COMPLETE) event_await_results(event);
    if (event->status < 0 && status == CL_COMPLETE) status = event->status;
    object_drop(event);
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(event, KIND_EVENT));
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return ANSWER(cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT: return ANSWER(cl_context, event->object.context);
    case CL_EVENT_COMMAND_TYPE: return ANSWER(cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return ANSWER(cl_int, poll_status(event, false));
    case CL_EVENT_REFERENCE_COUNT: return ANSWER(cl_uint, event->object.references);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void *value,
                               size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(event, KIND_EVENT));
    if (poll_status(event, true) != CL_COMPLETE || !event->has_stamps ||
        !(event->queue->flags & CL_QUEUE_PROFILING_ENABLE))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (name == CL_PROFILING_COMMAND_RECEIVED_YONDER) return ANSWER(cl_ulong, event->stamps[STAMP_RECEIVED]);
    if (name < CL_PROFILING_COMMAND_QUEUED || name > CL_PROFILING_COMMAND_COMPLETE) return CL_INVALID_VALUE;
    return ANSWER(cl_ulong, event->stamps[name - CL_PROFILING_COMMAND_QUEUED]);
}
