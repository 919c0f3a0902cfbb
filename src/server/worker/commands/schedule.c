#include "server/worker/commands/schedule.h"

#include "server/worker/commands/enqueue.h"
#include "server/worker/commands/events.h"
#include "server/worker/commands/transfer.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/output.h"
#include "server/worker/session/session.h"

#include <sys/param.h>

/* Not every driver calls back for a command that fails, so running commands are also polled this often. */
#define LONGEST_SLEEP (10 * MILLISECOND)

/* The executor wakes at least after this many commands, so that the client hears of their ends and frees
 * them. */
enum { MOST_UNREPORTED = 64 };

/* How many commands of an out-of-order queue the driver gets. Those with unended waits may take only half of
 * the places, so that commands that can run at once still find one. */
enum { MOST_RUNNING = 512, MOST_WAITING = MOST_RUNNING / 2 };

static struct command *commands; /* by id; one that is not here has ended well */
static struct queue *busy_queues;
static size_t awaited_signals;

static struct command *find(uint64_t id)
{
    struct command *command;
    HASH_FIND(hh, commands, &id, sizeof id, command);
    return command;
}

/* Frees its id. The table's reference becomes the caller's. */
static void unlist(struct command *command)
{
    HASH_DEL(commands, command);
    limits_return_queued(command->weight);
}

void schedule_forget(uint64_t id)
{
    struct command *command = find(id);
    if (!command || command->queue) return;
    unlist(command);
    command_release(command);
}

/* ---- Lanes ---- */

static bool enter(struct queue *queue, struct lane *lane)
{
    if (lane->taken) return false;
    lane->taken = true;
    queue->visitors++;
    role_expect(&lane->history);
    return true;
}

static void leave(struct queue *queue, struct lane *lane)
{
    role_expect(NULL);
    lane->taken = false;
    queue->visitors--;
}

/* ---- Waits ---- */

static bool is_streamed(const struct command *command)
{
    return command->asked.flags & COMMAND_STREAMED;
}

/* A digest shares its native queue with transfers, which it must not hold up while a long kernel runs. */
static bool starts_after_its_waits(const struct command *command)
{
    return is_streamed(command) || command->tag == WIRE_TAG_digest || command_needs_no_driver(command);
}

static bool waits_allow_start(const struct command *command)
{
    return (starts_after_its_waits(command) || command->wait_failed ? command->unended
                                                                    : command->outside_driver) == 0;
}

/* If not, it is checked again whenever a command that it waits for starts or ends. */
static bool may_start_out_of_order(const struct command *command)
{
    return !command->unended || (waits_allow_start(command) && command->queue->running_count < MOST_WAITING);
}

static void add_if_ready(struct command *command)
{
    if (command->held && !command->starting && !command->queue->in_order && !command->prev_ready &&
        may_start_out_of_order(command))
        DL_APPEND2(command->queue->ready, command, prev_ready, next_ready);
}

/* Call when the earlier command has started or ended. */
static void update_wait(struct wait *wait)
{
    struct command *waiter = wait->waiter, *earlier = wait->earlier;
    bool in_driver =
        !earlier || (earlier->event && earlier->queue->object.parent == waiter->queue->object.parent);
    waiter->outside_driver -= in_driver && !wait->in_driver;
    wait->in_driver |= in_driver;
    /* The executor has to wake for an end that lets another command start or end. */
    if (earlier && (!in_driver || starts_after_its_waits(waiter) || earlier->queue != waiter->queue))
        earlier->asked.flags |= COMMAND_AWAITED;
}

static void resolve_waits(struct command *command)
{
    size_t count = u64s_count(command->asked.wait_ids);
    if (count && !(command->waits = calloc(count, sizeof *command->waits))) session_abort("out of memory");
    for (size_t i = 0; i < count; i++) {
        struct command *earlier = find(u64s_at(command->asked.wait_ids, i));
        command->wait_failed |= earlier && !earlier->queue;
        if (earlier == command) session_abort("it sent a command that waits for itself");
        if (!earlier || !earlier->queue) continue;
        struct wait *wait = &command->waits[command->wait_count++];
        *wait = (struct wait){command, earlier};
        DL_APPEND(earlier->waiters, wait);
        command->unended++;
        command->outside_driver++;
        update_wait(wait);
    }
}

static void digest_kernel_built(struct digest *digest)
{
    struct command *command = CONTAINER_OF(digest, struct command, digest);
    command->unended--;
    add_if_ready(command);
}

/* The kernel's build counts as one more wait. */
static void await_digest_kernel(struct command *command)
{
    struct context *context = (struct context *)command->queue->object.parent;
    if (digest_await_kernel(&command->digest, context, digest_kernel_built)) command->unended++;
}

/* ---- The commands that are polled ---- */

static void add_to_running(struct command *command)
{
    DL_APPEND(command->queue->running, command);
    command->queue->running_count++;
}

static void remove_from_running(struct command *command)
{
    DL_DELETE(command->queue->running, command);
    command->queue->running_count--;
}

static void suspend_if_waiting_for_peer(struct command *command)
{
    if (!command->transfer || !transfer_await_peer(command->transfer, &command->signal_waiter)) return;
    remove_from_running(command);
    command->queue->suspended++;
    awaited_signals++;
}

static void resume(struct command *command)
{
    command->queue->suspended--;
    add_to_running(command);
}

/* A read resumes even on a full queue, because the peer's write is running and waits for it. Otherwise two
 * workers whose queues are full of writes could wait for each other for ever. */
static void resume_signalled(void)
{
    struct signal_waiter *waiter;
    SESSION_LOCKED;
    struct signal_waiter *woken = signals_take_woken();
    DL_FOREACH (woken, waiter) {
        struct command *command = CONTAINER_OF(waiter, struct command, signal_waiter);
        awaited_signals--;
        if (transfer_is_read(command->transfer))
            resume(command);
        else
            DL_APPEND2(command->queue->ready, command, prev_ready, next_ready);
    }
}

/* ---- Ending ---- */

/* The command is on no list. A failed one stays known, for those that the client has sent to wait for it.
 * Does not call the driver, and leaves the caller a reference for clean_up. */
static void end(struct command *command)
{
    struct wait *wait;
    if (command->wait_failed) command->status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    DL_FOREACH (command->waiters, wait) {
        wait->earlier = NULL;
        wait->waiter->unended--;
        wait->waiter->wait_failed |= command->status != CL_COMPLETE;
        update_wait(wait);
        add_if_ready(wait->waiter);
    }
    command_report_end(command);
    command->queue = NULL;
    if (command->status == CL_COMPLETE)
        unlist(command);
    else
        command->references++;
}

static void clean_up(struct command *command)
{
    command_free_resources(command);
    command_release(command);
}

/* An end is reported only after those that it waited for: a read's report carries its data. */
static void poll_running(struct queue *queue)
{
    struct command *command, *following;
    if (!queue->running || !enter(queue, &queue->polling)) return;
    DL_FOREACH_SAFE (queue->running, command, following) {
        if (!command->unended) command_poll(command);
        bool has_ended = !command->unended && command->status <= CL_COMPLETE;
        if (!has_ended && queue->in_order) break;
        if (!has_ended) {
            suspend_if_waiting_for_peer(command);
            continue;
        }
        remove_from_running(command);
        DL_APPEND(queue->ended, command);
    }
    leave(queue, &queue->polling);
}

/* Needs no lane, so what has ended is reported even if the next command's poll blocks. Returns whether there
 * was any. */
static bool report_ended(struct queue *queue)
{
    struct command *command, *following, *ended = queue->ended;
    if (!ended) return false;
    queue->ended = NULL;
    DL_SEARCH_SCALAR(ended, command, tag, WIRE_TAG_launch);
    if (command) output_forward();
    DL_FOREACH (ended, command) end(command);
    queue->visitors++;
    DL_FOREACH_SAFE (ended, command, following) clean_up(command);
    queue->visitors--;
    return true;
}

/* ---- Starting ---- */

static cl_int start_status(const struct command *command)
{
    return command && command->status < 0 ? command->status : CL_SUCCESS;
}

static void start(struct command *command)
{
    struct queue *queue = command->queue;
    struct wait *wait;
    command->starting = true;
    if (command->wait_failed)
        command->status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    else
        enqueue_command(command);
    command->held = command->starting = false;
    if (command->start_ticket)
        request_reply(&(struct request){.ticket = command->start_ticket}, start_status(command));
    DL_DELETE(queue->held, command);
    add_to_running(command);
    queue->unflushed |= !command_needs_no_driver(command);
    DL_FOREACH (command->waiters, wait) {
        update_wait(wait);
        add_if_ready(wait->waiter);
    }
    objects_drop_found();
}

/* These return whether any command has started. */

static bool start_in_order(struct queue *queue)
{
    bool started = false;
    for (struct command *next; queue->in_order && (next = queue->held) && waits_allow_start(next);
         started = true) {
        if (is_streamed(next) && (queue->running || queue->ended)) break;
        if (queue->running && queue->running->transfer) break;
        start(next);
    }
    return started;
}

static bool start_ready(struct queue *queue)
{
    bool started = false;
    while (queue->ready && queue->running_count < MOST_RUNNING) {
        struct command *command = queue->ready;
        DL_DELETE2(queue->ready, command, prev_ready, next_ready);
        command->prev_ready = NULL;
        if (!may_start_out_of_order(command)) continue;
        if (command->held)
            start(command);
        else
            resume(command);
        started = true;
    }
    return started;
}

static bool start_what_can(struct queue *queue)
{
    if ((!queue->held && !queue->ready) || !enter(queue, &queue->starting)) return false;
    bool started = start_in_order(queue);
    started |= start_ready(queue);
    leave(queue, &queue->starting);
    return started;
}

static struct command *add_command(uint64_t id, struct blob message, size_t weight)
{
    struct command *command = malloc(sizeof *command + message.size);
    if (!command) session_abort("out of memory");
    *command = (struct command){.asked.id = id, .references = 1, .weight = weight, .status = CL_QUEUED};
    if (message.size) {
        struct cursor in = {memcpy(command->message, message.data, message.size), message.size, false};
        wire_get_command(&in, &command->asked);
        command->operation = cursor_rest(&in);
        command->tag = wire_peek(&in);
    }
    HASH_ADD(hh, commands, asked.id, sizeof id, command);
    if (!command->hh.tbl) session_abort("out of memory");
    return command;
}

static cl_int refuse_command(uint64_t id, cl_int status)
{
    limits_take_refused();
    struct command *command = add_command(id, (struct blob){0}, COMMAND_OVERHEAD);
    command->status = status;
    end(command);
    clean_up(command);
    return status;
}

cl_int schedule_fail(uint64_t id, cl_int status)
{
    if (find(id)) session_abort("it used an id twice");
    return refuse_command(id, status);
}

/* Each wait takes a structure, besides its id in the message. */
static size_t weight_of(const struct wire_command *asked, struct blob message)
{
    return COMMAND_OVERHEAD + message.size + u64s_count(asked->wait_ids) * sizeof(struct wait);
}

cl_int schedule_add(const struct wire_command *asked, struct blob message)
{
    cl_int status = LIMIT_EXCEEDED;
    if (find(asked->id)) session_abort("it used an id twice");
    size_t weight = weight_of(asked, message);
    struct queue *queue = object_find(asked->queue, KIND_QUEUE, &status);
    if (!queue || !limits_take_queued(weight, queue->object.parent->id))
        return refuse_command(asked->id, status);
    struct command *command = add_command(asked->id, message, weight);
    command->queue = queue;
    if (asked->flags & COMMAND_PROFILED) command->held_for = clock_now();
    resolve_waits(command);
    if (command->tag == WIRE_TAG_digest) await_digest_kernel(command);
    if (!queue->listed) {
        DL_APPEND(busy_queues, queue);
        object_retain(queue);
        queue->listed = true;
    }
    command->held = true;
    DL_APPEND(queue->held, command);
    add_if_ready(command);
    start_what_can(queue);
    return CL_SUCCESS;
}

void schedule_report_promptly(uint64_t id)
{
    struct command *command = find(id);
    if (command) command->asked.flags |= COMMAND_AWAITED;
}

cl_int schedule_reply_at_start(uint64_t id, struct request *request)
{
    struct command *command = find(id);
    if (!command || !command->held) return start_status(command);
    command->start_ticket = request->ticket;
    request->ticket = 0;
    return CL_SUCCESS;
}

/* ---- The rounds ---- */

static struct queue *find_empty_queue(struct queue *from)
{
    while (from && (from->held || from->running || from->ended || from->suspended || from->visitors))
        from = from->next;
    return from;
}

static bool unlist_empty_queues(void)
{
    bool emptied = false;
    for (struct queue *queue = busy_queues; (queue = find_empty_queue(queue)); emptied = true) {
        struct queue *following = queue->next;
        bool may_block = queue->object.references == 1; /* and the list may change meanwhile */
        DL_DELETE(busy_queues, queue);
        queue->listed = false;
        session_want_flush();
        object_release(queue);
        queue = may_block ? busy_queues : following;
    }
    return emptied;
}

/* The client sends a batch when it wants it to run, so every queue with new commands is flushed. */
static void flush(struct queue *queue)
{
    if (!queue->unflushed || !enter(queue, &queue->flushing)) return;
    queue->unflushed = false;
    DRIVER(clFlush(queue->object.queue));
    leave(queue, &queue->flushing);
}

/* Rounds that go on without a pause, before the executor looks at its messages again. */
enum { MOST_ROUNDS = 16 };

bool schedule_advance(void)
{
    bool again = true;
    if (awaited_signals) resume_signalled();
    for (int round = 0; again && round < MOST_ROUNDS; round++) {
        struct queue *queue;
        DL_FOREACH (busy_queues, queue) flush(queue);
        again = false;
        DL_FOREACH (busy_queues, queue) {
            poll_running(queue);
            again |= report_ended(queue);
            again |= start_what_can(queue);
        }
    }
    transfers_keep_wire_moving();
    if (again) {
        SESSION_LOCKED;
        session_wake();
    }
    return unlist_empty_queues();
}

/* Returns since when an event of the command's has been awaited, or 0. */
static int64_t wake_at_end_of(struct command *command)
{
    if (!command->awaited_since) {
        command->awaited_since = clock_now();
        if (command->event) event_wake_at_end(command->event);
    }
    return command->transfer ? transfer_awaited_since(command->transfer)
           : command->event  ? command->awaited_since
                             : 0;
}

/* Returns when to poll the queue, should no callback come. */
static int64_t prepare_queue(struct queue *queue)
{
    struct command *command;
    unsigned unreported = 0;
    int64_t latest = 0;
    if (!enter(queue, &queue->polling)) return NEVER;
    DL_FOREACH (queue->running, command) {
        bool must_wake = !queue->in_order || !command->next || command->asked.flags & COMMAND_AWAITED ||
                         command->awaited_since || ++unreported == MOST_UNREPORTED;
        int64_t since = must_wake ? wake_at_end_of(command) : 0;
        latest = MAX(latest, since);
        if (must_wake && queue->in_order) break;
    }
    leave(queue, &queue->polling);
    return latest ? event_next_poll(queue->device, latest) : NEVER;
}

int64_t schedule_prepare_to_sleep(void)
{
    struct queue *queue;
    int64_t deadline = busy_queues ? clock_now() + LONGEST_SLEEP : NEVER;
    DL_FOREACH (busy_queues, queue) {
        int64_t due = prepare_queue(queue);
        deadline = MIN(deadline, due);
    }
    return deadline;
}
