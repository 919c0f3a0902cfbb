#include "cci/debug.h"
#include "cci/operation.h"
#include "cci/rma.h"

enum {
    CROWDED = 1 << 8,            /* the sender has messages for which it lacks buffers */
    LARGEST_DEBT = WINDOW / 8,   /* then the acknowledgement waits no longer */
    LARGEST_BACKLOG = 128 << 20, /* more than two windows: the peer asks for answers that it does not read */
};

static uint32_t done_count(const struct connection_state *connection)
{
    return connection->parked ? connection->parked->number : connection->received;
}

struct bytes *channel_begin(struct connection_state *connection, enum message_kind kind)
{
    connection->reported = done_count(connection);
    uint32_t header[] = {kind | (connection->parked ? CROWDED : 0), connection->reported};
    struct bytes *out = link_begin(connection->link);
    bytes_put(out, header, sizeof header);
    if (!connection->unsent) channel_forget_debt(connection);
    return out;
}

void channel_say(struct connection_state *connection, enum message_kind kind)
{
    channel_begin(connection, kind);
    link_end(connection->link);
    link_flush(connection->link);
}

void channel_owe(struct connection_state *connection)
{
    struct endpoint *endpoint = connection->endpoint;
    if (!connection->link) return;
    if (!connection->prev_owing) DL_APPEND2(endpoint->owing, connection, prev_owing, next_owing);
    /* Only a program that is asking for events is about to answer. */
    if (endpoint->taking && done_count(connection) - connection->reported < LARGEST_DEBT)
        loop_batch_started(&endpoint->loop);
    else
        loop_batch_urgent(&endpoint->loop);
}

void channel_forget_debt(struct connection_state *connection)
{
    if (!connection->prev_owing) return;
    DL_DELETE2(connection->endpoint->owing, connection, prev_owing, next_owing);
    connection->prev_owing = NULL;
}

void channel_pay_debts(struct endpoint *endpoint)
{
    for (struct connection_state *connection; (connection = endpoint->owing);) {
        channel_forget_debt(connection);
        operations_release(connection);
        channel_say(connection, MESSAGE_ACKNOWLEDGEMENT);
    }
}

static bool take_send(struct connection_state *connection, enum message_kind kind, struct blob payload)
{
    if (payload.size > connection->public.max_send_size) return false;
    if (kind == MESSAGE_SEND || !connection->refused_last) inbox_take(connection, payload);
    connection->received++;
    channel_owe(connection);
    return true;
}

static bool take_body(struct connection_state *connection, enum message_kind kind, struct cursor *in)
{
    switch (kind) {
    case MESSAGE_SEND:
    case MESSAGE_AFTER_RMA: return take_send(connection, kind, cursor_rest(in));
    case MESSAGE_WRITE:
    case MESSAGE_READ: return connection_is_reliable(connection) && rma_serve(connection, kind, in);
    case MESSAGE_DATA: return operations_take_data(connection, in);
    case MESSAGE_REFUSAL: return operations_take_refusal(connection, in);
    case MESSAGE_PROBE: channel_say(connection, MESSAGE_ACKNOWLEDGEMENT); return true;
    default: return kind == MESSAGE_ACKNOWLEDGEMENT;
    }
}

static bool take(struct connection_state *connection, struct cursor *in)
{
    uint32_t head = cursor_u32(in), acknowledged = cursor_u32(in);
    enum message_kind kind = head & 0xff;
    DEBUG(MSG, "%s got a message of kind %u, with %zu bytes", connection->endpoint->uri, kind, in->left);
    if (in->failed) return false;
    if (connection->stage != STAGE_OPEN) return calling_take_message(connection, kind, in);
    connection->probing = false;
    connection->peer_crowded = head & CROWDED;
    return operations_take_acknowledgement(connection, acknowledged) && take_body(connection, kind, in) &&
           connection->parked_count <= WINDOW && connection->open_replies <= WINDOW &&
           link_backlog(connection->link) <= LARGEST_BACKLOG;
}

bool channel_take_message(struct link *link, struct blob message)
{
    struct cursor in = cursor_over(message);
    if (!take(link->owner, &in)) link_close(link, "it does not keep to the protocol");
    return true;
}
