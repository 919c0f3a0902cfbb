#include "cli/cci/side.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATIENCE_SECONDS = 10,
    KEEPALIVE_MICROSECONDS = 3000000,
    FIRST_PAUSE_MS = 250,
    LAST_PAUSE_MS = 4000,
    POLLS_BETWEEN_YIELDS = 256,
};

static void create_endpoint(struct side *side)
{
    cci_os_handle_t *fd = side->waits_on_fd || side->polls_despite_fd ? &side->fd : NULL;
    if (!side->service) {
        check(cci_create_endpoint(NULL, 0, &side->endpoint, fd), "cci_create_endpoint");
        return;
    }
    cci_device_t *const *devices;
    check(cci_get_devices(&devices), "cci_get_devices");
    if (!devices[0]) fail("there is no device; see cci_info");
    check(cci_create_endpoint_at(devices[0], side->service, 0, &side->endpoint, fd),
          "cci_create_endpoint_at");
}

void open_side(struct side *side)
{
    if (side->is_server == (side->server_uri != NULL)) fail_usage("give either -s or -h URI");
    if (side->waits_on_fd && side->polls_despite_fd) fail_usage("choose between waiting and polling");
    /* Scripts read the URI and the rows from a pipe while the program runs. */
    fflush(stdout);
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_library();
    create_endpoint(side);
    char *uri;
    check(cci_get_opt(side->endpoint, CCI_OPT_ENDPT_URI, (void *)&uri), "cci_get_opt");
    printf("Opened %s\n", uri);
    fflush(stdout);
    free(uri);
}

void close_side(struct side *side)
{
    check(cci_destroy_endpoint(side->endpoint), "cci_destroy_endpoint");
    stop_library();
}

/* `since` starts as 0. */
static bool has_lost_patience(double *since)
{
    if (*since == 0) *since = seconds_now();
    return seconds_now() - *since > PATIENCE_SECONDS;
}

/* Lets a peer on the same core run, and costs no core while nobody has connected. */
static void rest(const struct side *side, double *silent_since)
{
    bool may_be_silent = side->has_keepalive || side->connections_to_make;
    if (side->waits_on_fd)
        poll(&(struct pollfd){.fd = side->fd, .events = POLLIN}, 1, may_be_silent ? -1 : 1000);
    else if (side->connections_to_make)
        poll(NULL, 0, 1);
    else
        sched_yield();
    if (!may_be_silent && has_lost_patience(silent_since))
        fail("nothing has arrived for %d s: a message was lost, or the peer has gone", PATIENCE_SECONDS);
}

static cci_event_t *fetch_event(const struct side *side)
{
    double silent_since = 0;
    for (unsigned polls = 1;; polls++) {
        cci_event_t *event;
        int status = cci_get_event(side->endpoint, &event);
        if (status == CCI_SUCCESS) return event;
        if (status != CCI_EAGAIN) check(status, "cci_get_event");
        if (side->waits_on_fd || side->connections_to_make || polls % POLLS_BETWEEN_YIELDS == 0)
            rest(side, &silent_since);
    }
}

void return_event(cci_event_t *event)
{
    check(cci_return_event(event), "cci_return_event");
}

static void reject(cci_event_t *request)
{
    check(cci_reject(request), "cci_reject");
    return_event(request);
}

static cci_event_t *take_early_event(struct side *side, cci_event_type_t type)
{
    for (unsigned i = 0; i < side->early_count; i++) {
        cci_event_t *event = side->early_events[i];
        if (event->type != type && (type != ANY_EVENT || event->type == CCI_EVENT_CONNECT_REQUEST)) continue;
        for (side->early_count--; i < side->early_count; i++)
            side->early_events[i] = side->early_events[i + 1];
        return event;
    }
    return NULL;
}

cci_event_t *await_event(struct side *side, cci_event_type_t type)
{
    cci_event_t *event = take_early_event(side, type);
    if (event) return event;
    while ((event = fetch_event(side))->type != type) {
        if (event->type == CCI_EVENT_KEEPALIVE_TIMEDOUT) fail("the peer has gone");
        if (event->type == CCI_EVENT_ENDPOINT_DEVICE_FAILED) fail("the device has failed");
        if (event->type == CCI_EVENT_CONNECT_REQUEST && !(side->is_server && side->connections_to_make))
            reject(event);
        else if (type == ANY_EVENT)
            break;
        else if (side->early_count < MOST_EARLY_EVENTS)
            side->early_events[side->early_count++] = event;
        else
            fail("expected %s, but got %s", cci_event_type_str(type), cci_event_type_str(event->type));
    }
    return event;
}

int await_completion(struct side *side)
{
    cci_event_t *event = await_event(side, CCI_EVENT_SEND);
    int status = (int)event->send.status;
    return_event(event);
    return status;
}

void take_message(cci_event_t *event, void *message, uint32_t size)
{
    if (event->recv.len != size) fail("expected a message of %u bytes, but got %u", size, event->recv.len);
    memcpy(message, event->recv.ptr, size);
    return_event(event);
}

void await_message(struct side *side, void *message, uint32_t size)
{
    take_message(await_event(side, CCI_EVENT_RECV), message, size);
}

void send_message(cci_connection_t *connection, const void *message, uint32_t size, const void *context,
                  int flags)
{
    double full_since = 0;
    int status;
    while ((status = cci_send(connection, message, size, context, flags)) == CCI_ENOBUFS &&
           !has_lost_patience(&full_since))
        sched_yield();
    check(status, "cci_send");
}

/* Only a keepalive tells of a peer that has died. */
static cci_connection_t *adopt(struct side *side, cci_connection_t *connection)
{
    side->connections_to_make--;
    if (side->has_keepalive || connection->attribute == CCI_CONN_ATTR_UU) return connection;
    uint32_t period = KEEPALIVE_MICROSECONDS;
    check(cci_set_opt(connection, CCI_OPT_CONN_KEEPALIVE_TIMEOUT, &period), "cci_set_opt");
    side->has_keepalive = true;
    return connection;
}

cci_connection_t *connect_to_server(struct side *side, cci_conn_attribute_t attribute, const void *plan,
                                    uint32_t size)
{
    const struct timeval timeout = {.tv_sec = PATIENCE_SECONDS};
    for (int pause = FIRST_PAUSE_MS;; pause *= 2) {
        check(cci_connect(side->endpoint, side->server_uri, plan, size, attribute, NULL, 0, &timeout),
              "cci_connect");
        cci_event_t *event = await_event(side, CCI_EVENT_CONNECT);
        cci_event_connect_t outcome = event->connect;
        return_event(event);
        if (outcome.status != CCI_ECONNREFUSED || pause > LAST_PAUSE_MS) {
            check((int)outcome.status, "connecting");
            return adopt(side, outcome.connection);
        }
        fprintf(stderr, "The connection was refused; trying again in %d ms\n", pause);
        poll(NULL, 0, pause);
    }
}

cci_connection_t *accept_client(struct side *side, void *plan, uint32_t size)
{
    cci_event_t *event;
    while ((event = await_event(side, CCI_EVENT_CONNECT_REQUEST))->request.data_len != size ||
           memcmp(event->request.data_ptr, plan, TAG_BYTES) != 0) {
        fprintf(stderr, "Rejecting a client of another program\n");
        reject(event);
    }
    memcpy(plan, event->request.data_ptr, size);
    check(cci_accept(event, NULL), "cci_accept");
    return_event(event);

    event = await_event(side, CCI_EVENT_ACCEPT);
    cci_event_accept_t outcome = event->accept;
    return_event(event);
    check((int)outcome.status, "accepting");
    return adopt(side, outcome.connection);
}

cci_rma_handle_t *register_memory(struct side *side, void *start, uint64_t size, int flags)
{
    cci_rma_handle_t *handle;
    check(cci_rma_register(side->endpoint, start, size, flags, &handle), "cci_rma_register");
    return handle;
}
