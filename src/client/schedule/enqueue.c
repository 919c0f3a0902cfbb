#include "client/schedule/enqueue.h"

cl_int events_check(cl_command_queue queue, struct events events)
{
    if ((events.wait_count == 0) != (events.waits == NULL)) return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < events.wait_count; i++) {
        if (!object_is(events.waits[i], KIND_EVENT)) return CL_INVALID_EVENT_WAIT_LIST;
        if (events.waits[i]->object.context != queue->object.context) return CL_INVALID_CONTEXT;
    }
    return CL_SUCCESS;
}

cl_int command_open(void *opened, const struct operation *operation, size_t size, cl_command_queue queue,
                    cl_command_type type, struct events events)
{
    TRY(events_check(queue, events));
    TRY(unit_bind(queue->unit));
    struct command *command = command_new(operation, size, queue, type);
    if (!command) return CL_OUT_OF_HOST_MEMORY;
    memcpy(opened, &command, sizeof command);
    command->admission.needed = true;
    for (cl_uint i = 0; i < events.wait_count; i++) dependency_add(command, events.waits[i], ON_SUCCESS);
    for (const struct command *each = queue->unit->assumed; each; each = each->next_assumed)
        if (each->queue != queue) dependency_add(command, each->event, ON_SUCCESS);
    if (queue->gate)
        dependency_add(command, queue->gate->event, queue_in_order(queue) ? ON_QUEUE_ORDER : ON_SUCCESS);
    if (queue_in_order(queue) || type == CL_COMMAND_BARRIER) queue->gate = command;
    if (queue->flags & CL_QUEUE_PROFILING_ENABLE && events.out) command->flags |= COMMAND_PROFILED;
    return CL_SUCCESS;
}

cl_int command_await_end(cl_event event, void *unused)
{
    (void)unused;
    cl_int status = event_await(event), earlier = queue_take_error(event->queue);
    return status < 0 ? status : earlier;
}

/* One that has been let into its window leaves without the program's help. */
static bool has_left_or_is_held(void *event)
{
    const struct command *command = ((cl_event)event)->command;
    return !command || command->sent || !command->admission.weight;
}

/* The driver sees a command only when it has left the client, and the worker's hold. */
cl_int command_await_acceptance(cl_event event, void *accepted)
{
    client_wait(has_left_or_is_held, event);
    cl_int status = event->status;
    if (event->command && event->command->sent)
        status = node_ask(event->queue->unit->node, REQUEST(ask_start, event->object.id), NULL);
    *(bool *)accepted = status == CL_SUCCESS;
    bool refused = status < 0 && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (event->command)
        event->command->quiet = refused;
    else if (!refused && event->status < 0 && !event->cancelled)
        event->queue->error = event->status;
    return refused ? status : CL_SUCCESS;
}

static cl_int block(cl_event event, cl_int (*wait)(cl_event event, void *data), void *data)
{
    if (wait == command_await_acceptance) return wait(event, data);
    result_handlers.anticipate(&event, 1);
    const cl_int status = wait(event, data), lost = result_handlers.await(event->object.context);
    return status ? status : lost;
}

cl_int command_close_with(struct command *command, cl_int (*wait)(cl_event event, void *data), void *data,
                          struct events events)
{
    cl_event event = object_hold(command->event);
    struct node *node = command->queue->unit->node;
    if (wait || events.out || command->payload.direction != NO_TRANSFER) command->flags |= COMMAND_AWAITED;
    command->quiet = wait != NULL;
    command_launch(command);
    commands_advance();
    cl_int status = wait ? block(event, wait, data) : CL_SUCCESS;
    if (status == CL_SUCCESS && events.out) {
        TRY(object_publish(event));
        *events.out = event;
    } else {
        object_drop(event);
    }
    node_keep_pace(node);
    return status;
}

cl_int command_close(struct command *command, bool blocking, struct events events)
{
    return command_close_with(command, blocking ? command_await_end : NULL, NULL, events);
}

struct finish {
    cl_command_queue queue;
    uint64_t later_id; /* commands from here on are another thread's */
};

static bool has_finished(void *argument)
{
    const struct finish *finish = argument;
    const struct command *oldest = finish->queue->outstanding;
    return !oldest || oldest->event->object.id > finish->later_id;
}

static void anticipate_results(cl_command_queue queue)
{
    struct bytes events = {0};
    const struct command *command;
    if (!queue->outstanding || !result_handlers.may_be_needed(queue->object.context)) return;
    if (queue_in_order(queue) && queue->gate)
        bytes_put(&events, &queue->gate->event, sizeof(cl_event));
    else
        DL_FOREACH (queue->outstanding, command) bytes_put(&events, &command->event, sizeof(cl_event));
    result_handlers.anticipate((const cl_event *)(void *)events.data, events.size / sizeof(cl_event));
    bytes_free(&events);
}

cl_int queue_finish(cl_command_queue queue)
{
    return queue_finish_before(queue, object_reserve_id());
}

cl_int queue_finish_before(cl_command_queue queue, uint64_t later_id)
{
    anticipate_results(queue);
    client_wait(has_finished, &(struct finish){object_hold(queue), later_id});
    const cl_int lost = result_handlers.await(queue->object.context), status = queue_take_error(queue);
    object_drop(queue);
    return status ? status : lost;
}

void marker_encode(const struct command *command, struct bytes *out)
{
    (void)command;
    WIRE_PUT(out, marker, 0);
}

const struct operation marker_operation = {"marker", .encode = marker_encode};

cl_int enqueue_nothing(cl_command_queue queue, cl_command_type type, bool blocking, struct events events)
{
    struct command *command;
    TRY(COMMAND_OPEN(&command, &marker_operation, queue, type, events));
    return command_close(command, blocking, events);
}
