#include "cci/operation.h"

#include "cci/rma.h"

#include <sys/param.h>

/* Programs answer ENOBUFS by spinning without a look at their events, or by sleeping for seconds. */
#define WAIT_FOR_BUFFER (2 * MILLISECOND)

/* An RMA takes none, even for its message: programs post thousands at once, and expect no ENOBUFS. */
static bool takes_send_buffer(const struct operation *operation)
{
    return operation->kind == MESSAGE_SEND;
}

/* ---- Completing ---- */

static void complete(struct connection_state *connection, int status)
{
    struct operation *operation = connection->operations;
    cci_status_t *outcome = &operation->event.public.send.status;
    if (*outcome == CCI_SUCCESS) *outcome = status;
    if (operation->leads) operation->next->event.public.send.status = *outcome;
    DL_DELETE(connection->operations, operation);
    connection->completed++;
    connection->endpoint->send_buffers_used -= takes_send_buffer(operation);
    if (operation->local) operation->local->users--;
    /* No later completion would cover a refusal. */
    bool reported = !(operation->flags & CCI_FLAG_SILENT) || *outcome == CCI_ERR_RMA_HANDLE;
    if (operation->flags & CCI_FLAG_BLOCKING)
        operation->ended = true;
    else if (reported && !operation->leads)
        event_post(&operation->event);
    else
        event_free(&operation->event);
}

static void settle(struct connection_state *connection)
{
    while (connection->operations && connection->completed != connection->acknowledged &&
           !connection->operations->moving)
        complete(connection, CCI_SUCCESS);
}

void operations_fail(struct connection_state *connection)
{
    while (connection->operations) complete(connection, connection->status);
    connection->unsent = connection->reading = NULL;
    loop_notify(&connection->endpoint->loop);
}

int64_t operations_deadline(const struct connection_state *connection)
{
    const struct operation *operation;
    int64_t earliest = NEVER;
    DL_FOREACH (connection->operations, operation) earliest = MIN(earliest, operation->deadline);
    return earliest;
}

static void close_read(struct connection_state *connection)
{
    struct operation *next = connection->reading;
    next->moving = false;
    if (--connection->open_reads == 0)
        next = NULL;
    else
        do next = next->next;
        while (next->kind != MESSAGE_READ);
    connection->reading = next;
}

static void data_moved(struct piece *piece, bool moved)
{
    struct operation *operation = CONTAINER_OF(piece, struct operation, piece);
    struct connection_state *connection = operation->event.connection;
    if (!moved) return;
    if (operation->kind == MESSAGE_READ)
        close_read(connection);
    else
        operation->moving = false;
    settle(connection);
    if (connection->unsent) channel_owe(connection);
}

/* ---- Leaving ---- */

static bool window_has_room(const struct connection_state *connection)
{
    return connection->sent - connection->completed < WINDOW;
}

/* The target takes operations in order, but sends a read's data later. So only other reads may follow an
 * open read, and only without a fence. */
static bool may_leave(const struct connection_state *connection, const struct operation *operation)
{
    return window_has_room(connection) && (!connection->open_reads || (operation->kind == MESSAGE_READ &&
                                                                       !(operation->flags & CCI_FLAG_FENCE)));
}

bool operations_clear_for_send(const struct connection_state *connection)
{
    return !connection->unsent && !connection->open_reads && window_has_room(connection);
}

static struct bytes *begin(struct connection_state *connection, struct operation *operation)
{
    connection->unsent = operation->next;
    operation->number = connection->sent++;
    return channel_begin(connection, operation->kind);
}

static void send_rma(struct connection_state *connection, struct operation *operation, struct bytes *out)
{
    bytes_put(out, &operation->target, sizeof operation->target);
    operation->piece.done = data_moved;
    if (operation->kind == MESSAGE_WRITE) {
        operation->moving = rma_end_with_data(connection->link, out, &operation->piece);
        return;
    }
    operation->moving = true;
    if (connection->open_reads++ == 0) connection->reading = operation;
    link_end(connection->link);
}

void operations_release(struct connection_state *connection)
{
    for (struct operation *operation; (operation = connection->unsent) && may_leave(connection, operation);) {
        struct bytes *out = begin(connection, operation);
        if (operation->local) {
            send_rma(connection, operation, out);
        } else {
            bytes_put(out, operation->payload, operation->size);
            link_end(connection->link);
        }
    }
}

/* ---- The program's side ---- */

static bool has_send_buffer(void *argument)
{
    const struct endpoint *endpoint = argument;
    return endpoint->send_buffers_used < endpoint->send_buffers;
}

int operations_admit_send(struct connection_state *connection)
{
    struct endpoint *endpoint = connection->endpoint;
    if (connection->status == CCI_SUCCESS && !has_send_buffer(endpoint)) {
        loop_poll(&endpoint->loop);
        loop_wait(&endpoint->loop, has_send_buffer, endpoint, SPIN_TIME, clock_now() + WAIT_FOR_BUFFER);
    }
    if (connection->status != CCI_SUCCESS) return connection->status;
    return has_send_buffer(endpoint) ? CCI_SUCCESS : CCI_ENOBUFS;
}

int operations_admit_rma(struct connection_state *connection)
{
    /* Without a thread, nothing else shortens the queue of a program that only posts. */
    if (connection->status == CCI_SUCCESS && connection->unsent) loop_poll(&connection->endpoint->loop);
    return connection->status;
}

struct operation *operation_make(struct connection_state *connection, enum message_kind kind, size_t size,
                                 const void *context, int flags)
{
    struct operation *operation = malloc(sizeof *operation + size);
    if (!operation) return NULL;
    bool timed = connection->send_timeout && connection_is_reliable(connection);
    /* Field by field, and without those of an RMA: clearing it all is a tenth of a short message's cost. */
    operation->kind = kind;
    operation->flags = flags;
    operation->deadline = timed ? clock_now() + connection->send_timeout * MICROSECOND : NEVER;
    operation->leads = operation->moving = operation->ended = false;
    operation->local = NULL;
    operation->size = size;
    event_prepare(&operation->event, connection->endpoint, connection);
    operation->event.public.send =
        (cci_event_send_t){CCI_EVENT_SEND, CCI_SUCCESS, &connection->public, (void *)context};
    return operation;
}

void operation_queue(struct operation *operation)
{
    struct connection_state *connection = operation->event.connection;
    DL_APPEND(connection->operations, operation);
    if (!connection->unsent) connection->unsent = operation;
    connection->endpoint->send_buffers_used += takes_send_buffer(operation);
    loop_schedule(&connection->endpoint->loop, operation->deadline);
}

struct bytes *operation_begin_send(struct operation *operation)
{
    operation_queue(operation);
    return begin(operation->event.connection, operation);
}

static bool has_ended(void *operation)
{
    return ((struct operation *)operation)->ended;
}

int operation_conclude(struct connection_state *connection, struct operation *blocking)
{
    link_flush(connection->link);
    if (!blocking) return CCI_SUCCESS;
    loop_wait(&connection->endpoint->loop, has_ended, blocking, SPIN_TIME, NEVER);
    int status = blocking->event.public.send.status;
    event_free(&blocking->event);
    return status;
}

/* ---- The peer's side ---- */

bool operations_take_acknowledgement(struct connection_state *connection, uint32_t count)
{
    if (count - connection->acknowledged > connection->sent - connection->acknowledged) return false;
    connection->acknowledged = count;
    settle(connection);
    if (connection->unsent && may_leave(connection, connection->unsent)) {
        operations_release(connection);
        link_flush(connection->link);
    }
    return true;
}

bool operations_take_data(struct connection_state *connection, struct cursor *in)
{
    return connection->reading && rma_take_data(connection->link, in, &connection->reading->piece);
}

bool operations_take_refusal(struct connection_state *connection, struct cursor *in)
{
    uint32_t number = cursor_u32(in);
    struct operation *operation = connection->operations;
    while (operation != connection->unsent && operation->number != number) operation = operation->next;
    if (in->failed || operation == connection->unsent || !operation->local) return false;
    if (operation->kind == MESSAGE_READ && operation != connection->reading) return false;
    operation->event.public.send.status = CCI_ERR_RMA_HANDLE;
    if (operation->kind == MESSAGE_READ) data_moved(&operation->piece, true);
    return true;
}
