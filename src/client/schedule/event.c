#include "client/schedule/event.h"

#include "client/schedule/dependency.h"

struct event_callback {
    struct job job;
    cl_event event;
    cl_int status; /* that it waits for; then the one that it is told */
    event_function function;
    void *data;
    bool needs_results;
    struct event_callback *prev, *next;
};

struct result_handlers result_handlers;

static size_t waiting_callbacks;

bool events_have_callbacks(void)
{
    return waiting_callbacks > 0;
}

void event_await_results(cl_event event)
{
    const cl_int lost = event->queue ? result_handlers.await(event->object.context) : CL_SUCCESS;
    if (lost && event->status == CL_COMPLETE)
        event->status = lost;
    else if (lost)
        event->queue->error = lost;
}

static void await_results(struct event_callback *callback)
{
    HOLDING(&client_loop.lock);
    event_await_results(callback->event);
    callback->status = callback->event->status;
}

static void run_callback(struct job *job)
{
    struct event_callback *callback = (struct event_callback *)job;
    if (callback->needs_results) await_results(callback);
    callback->function(callback->event, callback->status, callback->data);
    LOCKED;
    object_drop(callback->event);
    free(callback);
}

static void post_due_callbacks(cl_event event)
{
    for (cl_int status = CL_SUBMITTED; status >= CL_COMPLETE && status >= event->status; status--) {
        struct event_callback *callback, *following;
        DL_FOREACH_SAFE (event->callbacks[status], callback, following) {
            waiting_callbacks--;
            if (event->status < 0) callback->status = event->status;
            callback->needs_results =
                status == CL_COMPLETE && result_handlers.may_be_needed(event->object.context);
            object_hold(event);
            client_call_back(&callback->job);
        }
        event->callbacks[status] = NULL;
    }
}

cl_int event_add_callback(cl_event event, cl_int status, event_function function, void *data)
{
    struct event_callback *callback = malloc(sizeof *callback);
    if (!callback) return CL_OUT_OF_HOST_MEMORY;
    *callback = (struct event_callback){{.run = run_callback}, event, status, function, data};
    DL_APPEND(event->callbacks[status], callback);
    waiting_callbacks++;
    if (status == CL_COMPLETE) result_handlers.anticipate(&event, 1);
    post_due_callbacks(event);
    if (event->callbacks[status]) loop_hand_over(&client_loop);
    return CL_SUCCESS;
}

void event_set_status(cl_event event, cl_int status)
{
    event->status = status;
    post_due_callbacks(event);
    if (event->waiters) dependencies_review(event);
}

cl_int event_await(cl_event event)
{
    client_wait(event_has_ended, object_hold(event));
    cl_int status = event->status;
    object_drop(event);
    return status;
}

/* Only a user event that was never set can still have callbacks here. */
static void destroy_event(struct object *object)
{
    cl_event event = (cl_event)object;
    struct event_callback *callback, *following;
    for (size_t i = 0; i < COUNT(event->callbacks); i++) {
        DL_FOREACH_SAFE (event->callbacks[i], callback, following) {
            waiting_callbacks--;
            free(callback);
        }
    }
    object_drop(event->queue);
}

cl_event event_new(cl_context context, cl_command_queue queue, cl_command_type type)
{
    cl_event event = object_new(sizeof *event, KIND_EVENT, context, destroy_event);
    if (!event) return NULL;
    event->queue = object_hold(queue);
    event->type = type;
    event->status = queue ? CL_QUEUED : CL_SUBMITTED;
    return event;
}
