/* The endpoint, connections and events of a program that has a peer. Failures end it, as in program.h. */
#pragma once

#include "base/clock.h"
#include "cli/cci/program.h"

/* For await_event. */
#define ANY_EVENT CCI_EVENT_NONE

enum { TAG_BYTES = 16, MOST_EARLY_EVENTS = 64 };

struct side {
    bool is_server;
    const char *server_uri;
    const char *service; /* a fixed address on the first device, or NULL */
    bool waits_on_fd, polls_despite_fd;

    cci_endpoint_t *endpoint;
    cci_os_handle_t fd;
    unsigned connections_to_make; /* further requests are rejected */
    bool has_keepalive;           /* without one, a long silence is a failure */
    cci_event_t *early_events[MOST_EARLY_EVENTS];
    unsigned early_count;
};

/* Starts the library, makes the endpoint and prints its URI. */
void open_side(struct side *side);
void close_side(struct side *side);

cci_rma_handle_t *register_memory(struct side *side, void *start, uint64_t size, int flags);

/* Connections. A `plan` is the connect payload. It starts with TAG_BYTES that say what it is for. */

cci_connection_t *connect_to_server(struct side *side, cci_conn_attribute_t attribute, const void *plan,
                                    uint32_t size);
/* Waits for a plan with the tag of `plan`, and overwrites it. */
cci_connection_t *accept_client(struct side *side, void *plan, uint32_t size);

/* Events */

/* Events of other types are kept for later calls. */
cci_event_t *await_event(struct side *side, cci_event_type_t type);
void return_event(cci_event_t *event);
/* The status of the next SEND event. */
int await_completion(struct side *side);
/* The next message, which must have exactly this size. */
void await_message(struct side *side, void *message, uint32_t size);
/* Copies a RECV event's message, which must have exactly this size, and returns the event. */
void take_message(cci_event_t *event, void *message, uint32_t size);
/* cci_send, which waits for a free buffer. */
void send_message(cci_connection_t *connection, const void *message, uint32_t size, const void *context,
                  int flags);
