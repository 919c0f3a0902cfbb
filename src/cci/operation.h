/* A connection's sends and RMAs, from the call to the SEND event. */
#pragma once

#include "cci/connection.h"

/* A part of the peer's memory, as it goes on the wire. */
struct rma_target {
    struct cci_rma_handle handle;
    uint64_t offset, length;
};

struct operation {
    struct event event; /* its completion */
    enum message_kind kind;
    int flags;
    uint32_t number;
    int64_t deadline;
    bool leads;  /* an RMA whose message follows, and completes for both */
    bool moving; /* its memory is in use, or its data has yet to come */
    bool ended;  /* for a caller that blocks */
    struct piece piece;
    struct registration *local;
    struct rma_target target;
    struct operation *prev, *next;
    size_t size;
    uint8_t payload[]; /* of a send that could not leave at once */
};

/* These return a CCI status: why the connection cannot take such an operation now, if so. */
int operations_admit_send(struct connection_state *connection);
int operations_admit_rma(struct connection_state *connection);
/* With room for `size` bytes of payload. NULL when memory has run out. */
struct operation *operation_make(struct connection_state *connection, enum message_kind kind, size_t size,
                                 const void *context, int flags);
/* Whether a send could leave at once, so that its payload need not be kept. */
bool operations_clear_for_send(const struct connection_state *connection);
/* Queues it; operations_release sends what may leave. */
void operation_queue(struct operation *operation);
void operations_release(struct connection_state *connection);
/* Queues a send that is clear to leave, and starts its message. */
struct bytes *operation_begin_send(struct operation *operation);
/* Flushes. For a blocking operation, waits and returns its status. */
int operation_conclude(struct connection_state *connection, struct operation *blocking);

/* These return false for what the protocol does not allow. */
bool operations_take_acknowledgement(struct connection_state *connection, uint32_t count);
bool operations_take_data(struct connection_state *connection, struct cursor *in);
bool operations_take_refusal(struct connection_state *connection, struct cursor *in);

int64_t operations_deadline(const struct connection_state *connection);
/* Completes them all with the connection's status. */
void operations_fail(struct connection_state *connection);

/* Without order, nothing would tell the program when a silent operation's buffer is free. */
static inline bool flags_suit(cci_connection_t *connection, int flags)
{
    return !(flags & CCI_FLAG_NO_COPY && flags & CCI_FLAG_SILENT) ||
           connection->attribute == CCI_CONN_ATTR_RO;
}
