#include "fixture.h"

#include <poll.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { MAX_BLOCKS = 8192, BACKLOG = 1 << 14, LONGEST_TIMEOUT = 5000 };

struct side client, server, third;
static struct side *const sides[] = {&client, &server, &third};

static void *blocks[MAX_BLOCKS];
static size_t block_count;

int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

void nap(int duration)
{
    for (int64_t end = now() + duration; now() < end;) poll(NULL, 0, 1);
}

void with_growing_timeout(int first, bool (*attempt)(int timeout))
{
    for (int timeout = first; !attempt(timeout); timeout *= 3) {
        print_message("failed with a timeout of %d ms\n", timeout);
        CHECK(timeout * 3 < LONGEST_TIMEOUT);
        stop_library();
        start_library();
        open_side(&client);
        open_side(&server);
    }
}

static void *keep(void *block)
{
    CHECK(block && block_count < MAX_BLOCKS);
    return blocks[block_count++] = block;
}

void *zeros(size_t size)
{
    return keep(calloc(1, size + !size));
}

void *noise(size_t size)
{
    static uint64_t state = 0x9e3779b97f4a7c15;
    uint64_t *words = zeros((size + 7) / 8 * 8);
    for (size_t i = 0; i < (size + 7) / 8; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        words[i] = state ^= state << 17;
    }
    return words;
}

char *text(const char *format, ...)
{
    char *result;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : result);
}

bool is_zero(const void *bytes, size_t size)
{
    const char *first = bytes;
    return size == 0 || (*first == 0 && memcmp(first, first + 1, size - 1) == 0);
}

void free_memory(void)
{
    while (block_count) free(blocks[--block_count]);
}

void write_config(const char *contents)
{
    const char *path = text("%s/%d.ini", scratch, getpid());
    FILE *file = fopen(path, "w");
    CHECK(file);
    fputs(contents, file);
    CHECK(fclose(file) == 0);
    setenv("CCI_CONFIG", path, true);
}

const char *device_section(const char *name, const char *ip)
{
    if (on("sm")) return text("[%s]\ntransport = sm\npath = %s\n", name, scratch);
    return text("[%s]\ntransport = %s\nip = %s\n", name, transport, ip);
}

void start_library(void)
{
    unsetenv("CCI_CTP");
    write_config(device_section("loop", "127.0.0.1"));
    OK(cci_init(CCI_ABI_VERSION, 0, &(uint32_t){0}));
}

void stop_library(void)
{
    /* A test that failed may have left any number of calls to undo. */
    for (int i = 0; i < 4 && cci_finalize() == CCI_SUCCESS; i++) continue;
    client = server = third = (struct side){0};
}

void adopt_endpoint(struct side *side, cci_endpoint_t *endpoint, int fd)
{
    char *uri = NULL;
    OK(cci_get_opt(endpoint, CCI_OPT_ENDPT_URI, &uri));
    *side = (struct side){endpoint, fd, keep(uri), .backlog = zeros(BACKLOG * sizeof(cci_event_t *))};
}

void open_side(struct side *side)
{
    cci_endpoint_t *endpoint;
    cci_os_handle_t fd = -1;
    OK(cci_create_endpoint(NULL, 0, &endpoint, &fd));
    CHECK(fd >= 0);
    adopt_endpoint(side, endpoint, fd);
}

void close_side(struct side *side)
{
    OK(cci_destroy_endpoint(side->endpoint));
    *side = (struct side){0};
}

int port_of(const char *uri)
{
    return (int)strtol(strrchr(uri, ':') + 1, NULL, 10);
}

const char *uri_of_port(int port)
{
    return text("%s://127.0.0.1:%d", transport, port);
}

void set_option(cci_opt_handle_t *handle, cci_opt_name_t name, uint32_t value)
{
    OK(cci_set_opt(handle, name, &value));
}

uint32_t option(cci_opt_handle_t *handle, cci_opt_name_t name)
{
    uint32_t value = 0xdeadbeef;
    OK(cci_get_opt(handle, name, &value));
    return value;
}

static cci_event_t *poll_event(const struct side *side)
{
    cci_event_t *event = NULL;
    int status = cci_get_event(side->endpoint, &event);
    if (status == CCI_EAGAIN || status == CCI_ENOBUFS) return NULL;
    OK(status);
    return event;
}

static bool needs_polling(const struct side *side)
{
    return caller_drives() && side->endpoint && !side->served;
}

static void fill_backlog(struct side *side)
{
    for (cci_event_t *event; side->end - side->first < BACKLOG && (event = poll_event(side));)
        side->backlog[side->end++ % BACKLOG] = event;
}

/* Polls the other sides only when their descriptors ask for it. */
static void sleep_on(const struct side *awaited, int64_t end)
{
    struct pollfd fds[COUNT(sides)];
    int64_t timeout = end - now();
    for (size_t i = 0; i < COUNT(sides); i++) {
        bool watched = sides[i] == awaited || needs_polling(sides[i]);
        fds[i] = (struct pollfd){.fd = watched ? sides[i]->fd : -1, .events = POLLIN};
        if (watched && sides[i]->fd < 0) timeout = 0;
    }
    if (timeout <= 0) sched_yield();
    poll(fds, COUNT(fds), timeout > 0 ? (int)timeout : 0);
    for (size_t i = 0; i < COUNT(sides); i++)
        if (sides[i] != awaited && needs_polling(sides[i]) && (fds[i].revents || sides[i]->fd < 0))
            fill_backlog(sides[i]);
}

void run_for(int duration)
{
    int64_t end = now() + duration;
    do sleep_on(NULL, end);
    while (now() < end);
}

cci_event_t *next_event(struct side *side)
{
    if (side->first < side->end) return side->backlog[side->first++ % BACKLOG];
    for (int64_t end = now() + DEADLINE; now() < end; sleep_on(side, end)) {
        cci_event_t *event = poll_event(side);
        if (event) return event;
    }
    fail_at(__FILE__, __LINE__,
            side == &client ? "no event came to the client" : "no event came to a server");
}

cci_event_t *expect(struct side *side, cci_event_type_t type)
{
    cci_event_t *event = next_event(side);
    assert_string_equal(cci_event_type_str(event->type), cci_event_type_str(type));
    return event;
}

int completion(struct side *side, const void *context)
{
    cci_event_t *event = expect(side, CCI_EVENT_SEND);
    int status = event->send.status;
    assert_ptr_equal(event->send.context, context);
    OK(cci_return_event(event));
    return status;
}

void expect_message(struct side *side, const void *bytes, size_t size)
{
    cci_event_t *event = expect(side, CCI_EVENT_RECV);
    assert_int_equal(event->recv.len, size);
    CHECK(size == 0 || memcmp(event->recv.ptr, bytes, size) == 0);
    OK(cci_return_event(event));
}

void expect_no_event(struct side *side)
{
    cci_event_t *event = side->first < side->end ? next_event(side) : poll_event(side);
    if (event) fail_msg("unexpected %s", cci_event_type_str(event->type));
}

void handle_one_event(const struct side *side, void (*handle)(cci_event_t *))
{
    cci_event_t *event = poll_event(side);
    if (!event) {
        poll(&(struct pollfd){.fd = side->fd, .events = POLLIN}, 1, 5);
        return;
    }
    handle(event);
    OK(cci_return_event(event));
}

struct service {
    const struct side *side;
    void (*handle)(cci_event_t *);
};

static void run_service(void *argument)
{
    const struct service *service = argument;
    while (!stopping) handle_one_event(service->side, service->handle);
}

void serve(struct side *side, void (*handle)(cci_event_t *))
{
    struct service *service = zeros(sizeof *service);
    *service = (struct service){side, handle};
    CHECK(side->first == side->end);
    side->served = true;
    start_thread(run_service, service);
}

void echo(cci_event_t *event)
{
    /* The other end may be gone, so these may fail; it is for that end to miss the answer. */
    if (event->type == CCI_EVENT_CONNECT_REQUEST) cci_accept(event, NULL);
    if (event->type == CCI_EVENT_RECV)
        while (cci_send(event->recv.connection, event->recv.ptr, event->recv.len, NULL, 0) == CCI_ENOBUFS &&
               !stopping)
            sched_yield();
}

void request(const char *uri, cci_conn_attribute_t kind)
{
    OK(cci_connect(client.endpoint, uri, NULL, 0, kind, NULL, 0, NULL));
}

cci_connection_t *accept_request(struct side *side)
{
    cci_event_t *event = expect(side, CCI_EVENT_CONNECT_REQUEST);
    OK(cci_accept(event, NULL));
    OK(cci_return_event(event));
    event = expect(side, CCI_EVENT_ACCEPT);
    OK(event->accept.status);
    cci_connection_t *connection = event->accept.connection;
    OK(cci_return_event(event));
    return connection;
}

cci_connection_t *expect_connection(struct side *side)
{
    cci_event_t *event = expect(side, CCI_EVENT_CONNECT);
    OK(event->connect.status);
    cci_connection_t *connection = event->connect.connection;
    OK(cci_return_event(event));
    return connection;
}

struct pair connect_pair(cci_conn_attribute_t kind)
{
    request(server.uri, kind);
    cci_connection_t *accepted = accept_request(&server);
    return (struct pair){expect_connection(&client), accepted};
}

cci_connection_t *connect_to(const char *uri, cci_conn_attribute_t kind)
{
    request(uri, kind);
    return expect_connection(&client);
}

void expect_failed_connect(int status, const void *context)
{
    cci_event_t *event = expect(&client, CCI_EVENT_CONNECT);
    GIVES(status, event->connect.status);
    assert_null(event->connect.connection);
    assert_ptr_equal(event->connect.context, context);
    OK(cci_return_event(event));
}

static struct side *side_of(cci_connection_t *connection)
{
    for (size_t i = 0; i < COUNT(sides); i++)
        if (sides[i]->endpoint == connection->endpoint) return sides[i];
    fail_at(__FILE__, __LINE__, "a connection names an unknown endpoint");
}

int send_and_wait(cci_connection_t *connection)
{
    int status = cci_send(connection, "ping", 4, connection, 0);
    return status ? status : completion(side_of(connection), connection);
}

void exchange(struct pair pair)
{
    OK(send_and_wait(pair.client));
    expect_message(side_of(pair.server), "ping", 4);
    OK(send_and_wait(pair.server));
    expect_message(side_of(pair.client), "ping", 4);
}

bool echoes(cci_connection_t *connection)
{
    if (cci_send(connection, "ping", 4, NULL, 0) != CCI_SUCCESS) return false;
    for (bool sent = false, received = false; !sent || !received;) {
        cci_event_t *event = next_event(side_of(connection));
        if (event->type == CCI_EVENT_SEND) {
            if (event->send.status != CCI_SUCCESS) return false;
            sent = true;
        } else {
            CHECK(event->type == CCI_EVENT_RECV && event->recv.connection == connection);
            CHECK(event->recv.len == 4 && memcmp(event->recv.ptr, "ping", 4) == 0);
            received = true;
        }
        OK(cci_return_event(event));
    }
    return true;
}

struct region new_region(const struct side *side, void *bytes, size_t size, int flags)
{
    struct region region = {bytes, NULL};
    OK(cci_rma_register(side->endpoint, bytes, size, flags, &region.handle));
    return region;
}
