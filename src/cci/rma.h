/* Registered memory, and the two ends of an RMA. The target checks each request against its own records, so
 * a handle's bytes prove nothing but that the peer was given them. */
#pragma once

#include "cci/operation.h"

struct registration {
    struct cci_rma_handle handle; /* random; its first word is the key of the table */
    uint8_t *base;
    uint64_t length;
    int flags;
    bool deregistering;
    size_t users;
    struct fabric_pin *pin;
    UT_hash_handle hh;
};

/* The registration that has the target's range and grants `access`: a peer's CCI_FLAG_READ or CCI_FLAG_WRITE,
 * or 0 for local use. Otherwise NULL, and the log says why. */
struct registration *rma_find(struct endpoint *endpoint, const struct rma_target *target, int access);
void rma_free_registrations(struct endpoint *endpoint);

/* Ends a message with the piece's data, inside it or attached. Returns whether the piece stays in use. */
bool rma_end_with_data(struct link *link, struct bytes *out, struct piece *piece);
/* The counterpart: `done` follows, at once or later. Returns false if the message does not fit the piece. */
bool rma_take_data(struct link *link, struct cursor *in, struct piece *piece);

/* Serves a peer's write or read. Returns false if the request is damaged. */
bool rma_serve(struct connection_state *connection, enum message_kind kind, struct cursor *in);
