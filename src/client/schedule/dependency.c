#include "client/schedule/dependency.h"

#include "client/schedule/command.h"

struct dependency {
    struct command *command;
    cl_event event;
    enum dependency_kind kind;
    bool blocks;
    struct dependency *next, *prev_waiter, *next_waiter;
};

static struct command *ready, **ready_end = &ready;

/* ---- The ready list ---- */

void command_set_ready(struct command *command)
{
    command->dependencies.next_ready = NULL;
    *ready_end = command;
    ready_end = &command->dependencies.next_ready;
}

void command_unblock(struct command *command)
{
    if (--command->dependencies.blockers == 0) command_set_ready(command);
}

bool commands_are_ready(void)
{
    return ready != NULL;
}

struct command *commands_take_ready(void)
{
    struct command *command = ready;
    if (command && !(ready = command->dependencies.next_ready)) ready_end = &ready;
    return command;
}

/* ---- Waiting ---- */

static bool has_ended(cl_event event)
{
    return event->status <= CL_COMPLETE;
}

static bool holds_back(const struct dependency *dependency)
{
    cl_event event = dependency->event;
    if (has_ended(event)) return false;
    if (dependency->kind == ON_SENDING) return event->status == CL_QUEUED;
    return dependency->kind == ON_END || !event->queue || event->status == CL_QUEUED ||
           event->queue->unit != dependency->command->queue->unit;
}

static bool follows_event(const struct dependency *dependency)
{
    return dependency->blocks || (dependency->kind == ON_DELIVERY && !has_ended(dependency->event));
}

void dependency_add(struct command *command, cl_event event, enum dependency_kind kind)
{
    struct dependencies *all = &command->dependencies;
    if (event->status == CL_COMPLETE || (kind == ON_QUEUE_ORDER && event->status != CL_QUEUED)) return;
    struct dependency *dependency = malloc(sizeof *dependency);
    if (!dependency) {
        command->error = CL_OUT_OF_HOST_MEMORY;
        return;
    }
    *dependency = (struct dependency){command, object_hold(event), kind, .next = all->list};
    all->list = dependency;
    all->count++;
    all->blockers += dependency->blocks = holds_back(dependency);
    all->deliveries += kind == ON_DELIVERY;
    if (follows_event(dependency)) DL_APPEND2(event->waiters, dependency, prev_waiter, next_waiter);
}

void dependencies_copy(struct command *to, const struct command *from)
{
    const struct dependency *dependency;
    LL_FOREACH (from->dependencies.list, dependency) dependency_add(to, dependency->event, dependency->kind);
}

static void stop_following(struct dependency *dependency)
{
    DL_DELETE2(dependency->event->waiters, dependency, prev_waiter, next_waiter);
    dependency->prev_waiter = NULL;
}

void dependencies_review(cl_event event)
{
    struct dependency *dependency, *following;
    DL_FOREACH_SAFE2 (event->waiters, dependency, following, next_waiter) {
        struct command *command = dependency->command;
        bool delivered = dependency->kind == ON_DELIVERY && event->status == CL_COMPLETE;
        if (delivered && --command->dependencies.deliveries == 0 && command->sent) command_set_ready(command);
        if (dependency->blocks && !holds_back(dependency)) {
            dependency->blocks = false;
            command_unblock(command);
        }
        if (!follows_event(dependency)) stop_following(dependency);
    }
}

static void destroy(struct dependency *dependency)
{
    if (dependency->prev_waiter) stop_following(dependency);
    object_drop(dependency->event);
    free(dependency);
}

void dependencies_free(struct command *command)
{
    struct dependency *dependency, *following;
    LL_FOREACH_SAFE (command->dependencies.list, dependency, following) destroy(dependency);
}

/* ---- Leaving ---- */

cl_int dependencies_check(struct command *command)
{
    const struct dependency *dependency;
    cl_int status = CL_SUCCESS;
    LL_FOREACH (command->dependencies.list, dependency) {
        if (dependency->kind != ON_SUCCESS || dependency->event->status >= 0) continue;
        command->event->cancelled = dependency->event->cancelled && (!status || command->event->cancelled);
        status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return status;
}

cl_int dependencies_take_failed_delivery(struct command *command)
{
    struct dependencies *all = &command->dependencies;
    struct dependency *dependency;
    cl_int error = CL_SUCCESS;
    if (!all->deliveries) return error;
    LL_FOREACH (all->list, dependency)
        if (dependency->kind == ON_DELIVERY && dependency->event->status < 0)
            error = dependency->event->status;
    for (struct dependency **link = &all->list; error && (dependency = *link);) {
        if (dependency->kind != ON_DELIVERY) {
            link = &dependency->next;
            continue;
        }
        *link = dependency->next;
        all->count--;
        all->deliveries = 0;
        destroy(dependency);
    }
    return error;
}

bool dependencies_are_in_queue(const struct command *command)
{
    const struct dependency *dependency;
    LL_FOREACH (command->dependencies.list, dependency)
        if (dependency->event->status != CL_COMPLETE && dependency->event->queue != command->queue)
            return false;
    return true;
}

void dependencies_put_events(const struct command *command, struct bytes *events)
{
    const struct dependency *dependency;
    if (queue_in_order(command->queue) && command != command->queue->outstanding)
        bytes_put(events, &command->prev->event, sizeof(cl_event));
    LL_FOREACH (command->dependencies.list, dependency)
        if (!has_ended(dependency->event)) bytes_put(events, &dependency->event, sizeof(cl_event));
}

bool dependencies_have_ended(const struct command *command)
{
    const struct dependency *dependency;
    LL_FOREACH (command->dependencies.list, dependency)
        if (!has_ended(dependency->event)) return false;
    return true;
}

void dependencies_put_ids(const struct command *command, struct bytes *ids)
{
    const struct dependency *dependency;
    LL_FOREACH (command->dependencies.list, dependency)
        if (dependency->kind != ON_QUEUE_ORDER && dependency->kind != ON_SENDING &&
            !has_ended(dependency->event))
            u64s_put(ids, dependency->event->object.id);
}
