/* What CCI's programs share. A function that fails says why, and ends the process with status 1. */
#pragma once

#include "base/clock.h"

#include <cci.h>
#include <getopt.h>
#include <stdbool.h>

/* For await_event. */
#define ANY_EVENT CCI_EVENT_NONE

enum { TAG_BYTES = 16, MOST_EARLY_EVENTS = 64 };

/* One of a pair of programs. */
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

/* The command line */

/* Each program defines it. */
extern const char usage[];

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_usage(const char *cause);

/* getopt_long, which handles --help, unknown options and operands itself. `long_options` may be NULL. */
int next_flag(int argc, char **argv, const char *letters, const struct option *long_options);
uint32_t parse_number(const char *text, uint32_t least);
/* Also prints the choice. */
cci_conn_attribute_t parse_attribute(const char *text);

/* The library */

void check(int status, const char *call);
void start_library(void);
void stop_library(void);

/* Starts the library, makes the endpoint and prints its URI. */
void open_side(struct side *side);
void close_side(struct side *side);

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

/* Data */

/* Zeros, aligned to a page. */
uint8_t *allocate(size_t size);
cci_rma_handle_t *register_memory(struct side *side, void *start, uint64_t size, int flags);
/* Bytes that look random. A shorter pattern is the start of a longer one with the same seed. */
void fill_pattern(uint8_t *data, size_t size, uint64_t seed);
bool has_pattern(const uint8_t *data, size_t size, uint64_t seed);
