/* A connection is a link. Its sends and RMAs are numbered, leave in order, and complete in order, which
 * serves RO and RU alike. UU does the same but completes at once; on `sock` its data goes by UDP instead. */
#pragma once

#include "cci/event.h"

/* Operations that may be under way. A receiver without buffers keeps that many messages unacknowledged, so
 * it never has to stop reading, and acknowledgements and RMA go on. */
enum { WINDOW = 1024 };

/* A message starts with its kind, a byte of flags, two spare ones, and the count of the peer's operations
 * that are done. */
enum message_kind {
    MESSAGE_CALL = 1, /* terms, kind of connection, offer, the program's payload */
    MESSAGE_ANSWER,   /* terms; a carrier takes over behind it */
    MESSAGE_ACCEPT,
    MESSAGE_REJECT,
    MESSAGE_SEND,      /* payload */
    MESSAGE_AFTER_RMA, /* payload; dropped if the operation before it was refused */
    MESSAGE_WRITE,     /* handle, offset, length; data */
    MESSAGE_READ,      /* handle, offset, length */
    MESSAGE_DATA,      /* for the oldest open read */
    MESSAGE_REFUSAL,   /* the number of an RMA */
    MESSAGE_ACKNOWLEDGEMENT,
    MESSAGE_PROBE, /* asks for an acknowledgement */
};

enum stage {
    STAGE_STRANGER, /* has dialled us, and said nothing yet */
    STAGE_REQUESTED,
    STAGE_CALLING,
    STAGE_ANSWERED, /* our call has arrived; the program there has yet to decide */
    STAGE_OPEN,
    STAGE_ABANDONED, /* only events still refer to it */
};

struct operation;
struct datagram;

struct connection_state {
    struct cci_connection public;
    struct endpoint *endpoint;
    struct link *link; /* NULL once it has ended */
    enum stage stage;
    int status;        /* why it does not work, or CCI_SUCCESS */
    size_t references; /* events, and the endpoint's list */
    struct carrier *offered;
    bool peer_has_no_thread;

    /* UU on sock. */
    struct sockaddr_in peer;
    uint64_t addressee, peer_addressee;

    /* Outgoing. */
    struct operation *operations, *unsent, *reading;
    uint32_t sent, completed, acknowledged, open_reads;
    bool peer_crowded;

    /* Incoming. */
    uint32_t received, reported;
    struct event *parked; /* messages without a receive buffer */
    uint32_t parked_count, open_replies;
    bool refused_last;

    /* Timers. The options are in µs. */
    uint32_t send_timeout, keepalive;
    int64_t call_deadline, probe_due, reprieve;
    bool probing;
    uint64_t attached_at_probe, attached_at_reprieve;

    struct connection_state *prev, *next, *prev_owing, *next_owing, *prev_crowded, *next_crowded;
    UT_hash_handle hh;
};

static inline struct connection_state *connection_of(cci_connection_t *public)
{
    return CONTAINER_OF(public, struct connection_state, public);
}

static inline bool connection_is_reliable(const struct connection_state *connection)
{
    return connection->public.attribute != CCI_CONN_ATTR_UU;
}

/* connection.c: its life. */
struct connection_state *connection_make(struct endpoint *endpoint, int fd, enum stage stage);
void connection_take_caller(struct endpoint *endpoint, int fd, const struct sockaddr_in *peer);
/* Closes the oldest caller that has said nothing. Returns whether there was one. */
bool connection_evict_stranger(struct endpoint *endpoint);
/* Closes the link; the rest follows when the loop has reaped it. */
void connection_break(struct connection_state *connection, int status, const char *why);
/* Lets go of the link now, and fails all that is under way. What has been sent still leaves. */
void connection_end(struct connection_state *connection, int status);
/* Ends it, and takes it off the endpoint's list. */
void connection_abandon(struct connection_state *connection);
void connection_release(struct connection_state *connection);

/* calling.c: from cci_connect to the CONNECT event. The first returns false for a message out of place. */
bool calling_take_message(struct connection_state *connection, enum message_kind kind, struct cursor *in);
void calling_fail(struct connection_state *connection);

/* timers.c */
int64_t connection_run_timers(struct connection_state *connection, int64_t now);
void connection_set_keepalive(struct connection_state *connection, uint32_t period);

/* channel.c: message headers and acknowledgements. */
struct bytes *channel_begin(struct connection_state *connection, enum message_kind kind);
void channel_say(struct connection_state *connection, enum message_kind kind);
bool channel_take_message(struct link *link, struct blob message);
/* Has an acknowledgement, and operations that may leave now, sent soon. */
void channel_owe(struct connection_state *connection);
void channel_forget_debt(struct connection_state *connection);
void channel_pay_debts(struct endpoint *endpoint);

/* inbox.c: received messages and their buffers. */
void inbox_take(struct connection_state *connection, struct blob payload);
void inbox_take_datagram(struct endpoint *endpoint, const struct datagram *datagram);
/* Offers the parked messages of a connection that has just opened. */
void inbox_open(struct connection_state *connection);
void inbox_use_room(struct endpoint *endpoint);
void inbox_drop(struct connection_state *connection);

static inline bool inbox_has_room(const struct endpoint *endpoint)
{
    return endpoint->receive_buffers_used < endpoint->receive_buffers;
}
