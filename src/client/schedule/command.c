#include "client/schedule/command.h"

#include "base/counters.h"
#include "client/core/notes.h"
#include "client/schedule/timeline.h"
#include "client/session/device_clock.h"

static struct command *on_workers; /* by id */
static bool advancing;

void *command_new(const struct operation *operation, size_t size, cl_command_queue queue,
                  cl_command_type type)
{
    struct command *command = queue ? calloc(1, size) : NULL;
    if (!command || !(command->event = event_new(queue->unit->context, queue, type))) {
        free(command);
        return NULL;
    }
    command->operation = operation;
    command->queue = queue;
    command->binding = queue->unit->bindings;
    command->event->command = command;
    command->dependencies.blockers = 1; /* until it is launched */
    DL_APPEND(queue->outstanding, command);
    return command;
}

void command_launch(struct command *command)
{
    command_unblock(command);
}

void command_follow_helpers(struct command *command, struct command *first)
{
    for (struct command *helper = first; helper; helper = helper->next) {
        helper->quiet = true;
        dependencies_copy(helper, command);
        command_launch(helper);
    }
    for (struct command *helper = first; helper; helper = helper->next)
        dependency_add(command, helper->event, ON_SUCCESS);
}

void command_assume_end(struct command *command)
{
    struct command **assumed = &command->queue->unit->assumed, *earlier;
    DL_SEARCH_SCALAR2(*assumed, earlier, queue, command->queue, next_assumed);
    if (earlier && earlier->event->object.id >= command->event->object.id) return;
    if (earlier) {
        DL_DELETE2(*assumed, earlier, prev_assumed, next_assumed);
        earlier->prev_assumed = NULL;
    }
    DL_APPEND2(*assumed, command, prev_assumed, next_assumed);
}

/* ---- The end ---- */

static void report_failure(const struct command *command, cl_int status)
{
    cl_command_queue queue = command->queue;
    if (command->event->cancelled || command->quiet) return;
    if (!queue->error) queue->error = status;
    if (node_lost(queue->unit->node) || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return;
    struct problem told;
    problem_set(&told, "node %s: a command of type 0x%x failed with error %d", queue->unit->node->name.text,
                command->event->type, status);
    log_warning("%s", told.text);
    context_notify(queue->object.context, told.text);
}

static void end(struct command *command, cl_int status)
{
    cl_command_queue queue = command->queue;
    cl_event event = command->event;
    payload_forget(&command->payload);
    if (command->operation->end) status = command->operation->end(command, status);
    if (status < 0) report_failure(command, status);
    DL_DELETE(queue->outstanding, command);
    if (queue->gate == command) queue->gate = NULL;
    if (command->prev_assumed) DL_DELETE2(queue->unit->assumed, command, prev_assumed, next_assumed);
    event->command = NULL;
    event_set_status(event, status);
    window_leave(command);
    dependencies_free(command);
    object_drop(event);
    free(command);
}

/* ---- Leaving ---- */

static cl_int send_to_worker(struct command *command)
{
    static struct bytes wait_ids, packed;
    cl_command_queue queue = command->queue;
    struct node *node = queue->unit->node;
    bytes_clear(&wait_ids);
    dependencies_put_ids(command, &wait_ids);
    if (wait_ids.failed) return CL_OUT_OF_HOST_MEMORY;
    HASH_ADD_KEYPTR(hh, on_workers, &command->event->object.id, sizeof(uint64_t), command);
    if (!command->hh.tbl) return CL_OUT_OF_HOST_MEMORY;
    if (trace_is_on) timeline_note_sending(command);
    queue_place(queue);
    struct payload *payload = &command->payload;
    struct blob data = payload_begin(command, &packed);
    uint32_t flags =
        command->flags | (trace_is_on ? COMMAND_PROFILED : 0) | (payload->streamed ? COMMAND_STREAMED : 0);
    struct bytes *out = node_begin(node);
    WIRE_PUT(out, command, command->event->object.id, queue->instance.id, flags, bytes_blob(&wait_ids), data,
             payload->peer, payload->transfer);
    command->operation->encode(command, out);
    node_end(node);
    node->commands++;
    counter_add(COMMANDS, 1);
    command->sent = true;
    queue->on_worker++;
    queue->unit->commands.on_worker++;
    queue->unit->commands.sent++;
    if (!command->dependencies.deliveries) event_set_status(command->event, CL_SUBMITTED);
    return CL_SUCCESS;
}

void command_defer(struct command *command, cl_event event)
{
    struct command *earlier = event->command;
    command->prepared = false;
    dependency_add(command, event, ON_END);
    if (!earlier || earlier->flags & COMMAND_AWAITED) return;
    earlier->flags |= COMMAND_AWAITED;
    if (earlier->sent) NODE_TELL(earlier->queue->unit->node, await_end, event->object.id);
}

/* Another source, or the way through the client, may work where a node or a link has failed. */
static cl_int check_deliveries(struct command *command)
{
    cl_int error = dependencies_take_failed_delivery(command);
    bool is_elsewhere = error == CL_OUT_OF_RESOURCES || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (!is_elsewhere) return error;
    command->prepared = false;
    return ++command->retries > 2 * command->queue->object.context->unit_count ? CL_OUT_OF_RESOURCES
                                                                               : CL_SUCCESS;
}

static cl_int check(struct command *command)
{
    struct unit *unit = command->queue->unit;
    TRY(command->error);
    TRY(dependencies_check(command));
    TRY(unit_bind(unit));
    if (command->binding != unit->bindings) return NODE_LOST;
    return check_deliveries(command);
}

static void prepare(struct command *command)
{
    command->prepared = true;
    command->dependencies.blockers = 1;
    cl_int status = command->operation->prepare ? command->operation->prepare(command) : CL_SUCCESS;
    if (status) command->error = status;
    command_unblock(command);
    window_let_next_in(command);
}

static void advance(struct command *command)
{
    if (command->sent) {
        event_set_status(command->event, CL_SUBMITTED); /* its deliveries have succeeded */
        return;
    }
    cl_int status = check(command);
    if (!status && !command->prepared) {
        if (window_enter(command)) prepare(command);
    } else if (status || (status = send_to_worker(command))) {
        end(command, status);
    }
}

void commands_advance(void)
{
    advancing = true;
    for (struct command *command; (command = commands_take_ready());) advance(command);
    advancing = false;
}

void commands_resume(void)
{
    if (!commands_are_ready() || advancing) return;
    commands_advance();
    loop_flush(&client_loop);
}

void commands_signal(cl_event event, cl_int status)
{
    event_set_status(event, status);
    if (advancing) return;
    commands_advance();
    commands_flush();
    loop_notify(&client_loop);
}

void commands_flush(void)
{
    loop_flush(&client_loop);
    if (events_have_callbacks() || payloads_streaming()) loop_hand_over(&client_loop);
}

struct horizon {
    const struct node *node;
    uint64_t later_id;
};

static bool has_none_before(void *argument)
{
    const struct horizon *horizon = argument;
    for (const struct command *command = on_workers; command; command = command->hh.next)
        if (command->queue->unit->node == horizon->node && command->event->object.id < horizon->later_id)
            return false;
    return true;
}

void commands_await_sent(const struct node *node)
{
    client_wait(has_none_before, &(struct horizon){node, object_reserve_id()});
}

/* ---- What workers report ---- */

struct command *command_find_sent(uint64_t id)
{
    struct command *command;
    HASH_FIND(hh, on_workers, &id, sizeof id, command);
    return command;
}

static struct command *find_sent(struct node *node, uint64_t id)
{
    struct command *command = command_find_sent(id);
    if (command && command->queue->unit->node == node) return command;
    link_close(node->link, "it reported on a command that it was not sent");
    return NULL;
}

static void take_back(struct command *command, cl_int status)
{
    struct unit_counts *counts = &command->queue->unit->commands;
    HASH_DEL(on_workers, command);
    command->sent = false;
    command->queue->on_worker--;
    command->queue->unit->node->commands--;
    counts->on_worker--;
    counts->failed += status < 0;
    if (trace_is_on) timeline_add(command, status);
    payload_end(command);
}

static void note_completion(cl_event event, struct blob stamps)
{
    event->has_stamps = stamps.size == sizeof event->stamps;
    if (event->has_stamps) {
        memcpy(event->stamps, stamps.data, sizeof event->stamps);
        device_clock_convert(event->queue->device, CLOCK_OF_DEVICE, event->stamps, STAMP_COUNT);
    }
    if (event->type != CL_COMMAND_NDRANGE_KERNEL && event->type != CL_COMMAND_TASK) return;
    counter_add(KERNELS, 1);
    notes_add_milestone(KERNEL_RAN);
}

bool command_take_done(struct node *node, const struct wire_done *done)
{
    struct command *command = find_sent(node, done->id);
    if (!command) return true;
    if (command->payload.motion == MOVING) return false;
    bool (*take)(struct command *, struct blob) =
        command->operation->take ? command->operation->take : payload_take;
    if (done->status > CL_COMPLETE || (done->status == CL_COMPLETE && !take(command, done->data))) {
        link_close(node->link, "it reported a command as complete without its data");
        return true;
    }
    if (command->payload.host.size) node_note_rate(node);
    if (done->status == CL_COMPLETE)
        note_completion(command->event, done->stamps);
    else
        NODE_TELL(node, release, done->id);
    take_back(command, done->status);
    command->ran = done->ran;
    if (done->status < 0 && !done->ran && !(command->error = check_deliveries(command)) && !command->prepared)
        command_set_ready(command);
    else
        end(command, command->error ? command->error : done->status);
    commands_resume();
    return true;
}

/* The host's memory is the command's until its end, so a block that the worker has lost can be sent again. */
static const struct region *find_sent_data(const struct link *link, uint64_t id)
{
    const struct command *command = command_find_sent(id);
    const struct payload *payload =
        command && command->queue->unit->node->link == link ? &command->payload : NULL;
    return payload && payload->motion != UNMOVED && payload->piece.is_repeatable ? &payload->piece.region
                                                                                 : NULL;
}

void command_take_transfer(struct node *node, uint64_t id)
{
    struct command *command = find_sent(node, id);
    packing_find_transfers(node->link, find_sent_data);
    if (command && !payload_stream(command))
        link_close(node->link, "it asked for data that the command does not have");
}

void commands_fail_on(struct node *node)
{
    struct command *command, *following;
    commands_advance(); /* so that none of these is on the ready list */
    HASH_ITER (hh, on_workers, command, following) {
        if (command->queue->unit->node != node) continue;
        take_back(command, NODE_LOST);
        end(command, NODE_LOST);
    }
    commands_advance();
    loop_flush(&client_loop);
}
