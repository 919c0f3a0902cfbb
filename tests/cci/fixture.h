/* What the CCI tests share. Each test starts with the library initialised and two endpoints, `client` and
 * `server`, on a loopback device. It ends with cci_finalize, which meets whatever the test has left open.
 *
 * Usage: cci_suite sock|tcp|sm|verbs thread|caller [PATTERN]
 * CHECK, OK and GIVES work in any thread; the other helpers and cmocka's assertions only in the main one. */
#pragma once

#include <cci.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIB ((size_t)1 << 20)
#define CONTEXT(number) ((void *)(uintptr_t)(number))
#define RO CCI_CONN_ATTR_RO
#define RU CCI_CONN_ATTR_RU
#define UU CCI_CONN_ATTR_UU
#define READ CCI_FLAG_READ
#define WRITE CCI_FLAG_WRITE

/* Tests, and roles: the main functions of the processes that tests start. */

void register_body(const char *name, void (*body)(void), bool is_role);
#define BODY(name, is_role)                                        \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_body(#name, name, is_role);                       \
    }                                                              \
    static void name(void)
#define TEST(name) BODY(name, false)
#define ROLE(name) BODY(name, true)

/* Defines a test for each kind of connection; the body has the parameter `kind`. */
#define TEST_OF_KIND(name, suffix, kind) \
    TEST(name##suffix)                   \
    {                                    \
        name(kind);                      \
    }
#define TEST_RELIABLE(name)                 \
    static void name(cci_conn_attribute_t); \
    TEST_OF_KIND(name, _on_ro, RO)          \
    TEST_OF_KIND(name, _on_ru, RU)          \
    static void name(cci_conn_attribute_t kind)
#define TEST_EACH_KIND(name)                \
    static void name(cci_conn_attribute_t); \
    TEST_OF_KIND(name, _on_uu, UU)          \
    TEST_RELIABLE(name)

extern const char *transport, *progress;
extern char scratch[]; /* a folder that is removed with the process */
bool on(const char *transport_name);
bool caller_drives(void);
void require(bool condition, const char *what);

_Noreturn void fail_at(const char *file, int line, const char *what);
void check_status(int status, int expected, const char *call, const char *file, int line);
#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
#define GIVES(expected, call) check_status(call, expected, #call, __FILE__, __LINE__)
#define OK(call) GIVES(CCI_SUCCESS, call)

/* Threads run until they return, or until they see `stopping`, which end_threads sets. */
extern atomic_bool stopping;
void start_thread(void (*body)(void *), void *argument);
void end_threads(void);

/* Time, in milliseconds */

enum { DEADLINE = 20000 };
int64_t now(void);
void nap(int duration);
/* A stalled machine can spoil an attempt that sets a short timeout, so longer ones follow before it counts.
 */
void with_growing_timeout(int first, bool (*attempt)(int timeout));

/* Memory, which lasts until the test ends */

void *zeros(size_t size);
void *noise(size_t size); /* different at each call */
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
bool is_zero(const void *bytes, size_t size);
void free_memory(void);

/* Endpoints */

struct side {
    cci_endpoint_t *endpoint;
    int fd; /* -1 if it only polls */
    const char *uri;
    bool served;           /* by a thread of its own */
    cci_event_t **backlog; /* what `caller` progress has made us take while we waited for another side */
    size_t first, end;
};
extern struct side client, server, third;

void write_config(const char *contents);
const char *device_section(const char *name, const char *ip);
void start_library(void); /* with the one device `loop` */
void stop_library(void);
void adopt_endpoint(struct side *side, cci_endpoint_t *endpoint, int fd);
void open_side(struct side *side);
void close_side(struct side *side);
int port_of(const char *uri);
const char *uri_of_port(int port);
void set_option(cci_opt_handle_t *handle, cci_opt_name_t name, uint32_t value);
uint32_t option(cci_opt_handle_t *handle, cci_opt_name_t name);

/* Events. Waiting for one sleeps on the descriptors, so that every test notices a missed wake-up. */

cci_event_t *next_event(struct side *side);
cci_event_t *expect(struct side *side, cci_event_type_t type);
int completion(struct side *side, const void *context); /* the status of the next event, a SEND */
void expect_message(struct side *side, const void *bytes, size_t size);
void expect_no_event(struct side *side);
/* Lets every side make progress. Their events are kept for next_event. */
void run_for(int duration);
#define AWAIT(condition) \
    for (int64_t end_ = now() + DEADLINE; !(condition); run_for(1)) CHECK(now() < end_ && #condition)

/* For threads: sleeps briefly if there is no event, else handles and returns one. */
void handle_one_event(const struct side *side, void (*handle)(cci_event_t *));
/* Hands the side to a thread until end_threads. */
void serve(struct side *side, void (*handle)(cci_event_t *));
void echo(cci_event_t *event); /* accepts every request, and sends every message back */

/* Connections */

struct pair {
    cci_connection_t *client, *server;
};
void request(const char *uri, cci_conn_attribute_t kind);
cci_connection_t *accept_request(struct side *side);
cci_connection_t *expect_connection(struct side *side);
struct pair connect_pair(cci_conn_attribute_t kind);
cci_connection_t *connect_to(const char *uri, cci_conn_attribute_t kind); /* the client, to an echo */
void expect_failed_connect(int status, const void *context);
/* Sends a message each way, and fails if any other event comes first. */
void exchange(struct pair pair);
int send_and_wait(cci_connection_t *connection); /* gives the status of the call or else of its event */
bool echoes(cci_connection_t *connection);

/* RMA */

struct region {
    uint8_t *bytes;
    cci_rma_handle_t *handle;
};
struct region new_region(const struct side *side, void *bytes, size_t size, int flags);
