/* Events, from their making until the program returns them. */
#pragma once

#include "cci/endpoint.h"

struct event {
    union cci_event public;
    struct endpoint *endpoint;
    struct connection_state *connection; /* kept in memory by this event; or NULL */
    uint32_t number;                     /* of a received message, in its connection's sequence */
    bool undecided;                      /* a request that has been neither accepted nor rejected */
    struct event *prev, *next;
};

static inline struct event *event_of(cci_event_t *public)
{
    return CONTAINER_OF(public, struct event, public);
}

/* `event` is the start of a block from malloc. */
void event_prepare(struct event *event, struct endpoint *endpoint, struct connection_state *connection);
/* An event followed by a copy of `payload`, aligned and with zeros after it, at which `copy` is pointed. */
struct event *event_with_payload(struct connection_state *connection, struct blob payload, const void **copy);
void event_post(struct event *event);
/* Makes and posts one. Returns false when memory has run out. */
bool event_announce(struct endpoint *endpoint, struct connection_state *connection, cci_event_t *content);
void event_free(struct event *event);
void events_free(struct endpoint *endpoint);
