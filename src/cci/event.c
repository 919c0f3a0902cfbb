#include "cci/connection.h"
#include "cci/debug.h"

/* Programs read payloads as C strings, and compare a few bytes more than they were sent. */
enum { ZEROS_AFTER_PAYLOAD = 8 };

/* A UU sender that answers each SEND event with a send never finds the queue empty. */
enum { EVENTS_BETWEEN_POLLS = 64 };

_Static_assert(sizeof(struct event) % 8 == 0, "payloads are read in place as structs");

void event_prepare(struct event *event, struct endpoint *endpoint, struct connection_state *connection)
{
    event->endpoint = endpoint;
    event->connection = connection;
    event->undecided = false;
    if (connection) connection->references++;
}

struct event *event_with_payload(struct connection_state *connection, struct blob payload, const void **copy)
{
    struct event *event = malloc(sizeof *event + payload.size + ZEROS_AFTER_PAYLOAD);
    if (!event) return NULL;
    event_prepare(event, connection->endpoint, connection);
    uint8_t *data = (uint8_t *)(event + 1);
    if (payload.size) memcpy(data, payload.data, payload.size);
    memset(data + payload.size, 0, ZEROS_AFTER_PAYLOAD);
    *copy = data;
    return event;
}

void event_post(struct event *event)
{
    struct endpoint *endpoint = event->endpoint;
    DL_APPEND(endpoint->queued, event);
    if (!endpoint->taking) beacon_raise(&endpoint->beacon);
}

bool event_announce(struct endpoint *endpoint, struct connection_state *connection, cci_event_t *content)
{
    struct event *event = malloc(sizeof *event);
    if (!event) {
        DEBUG(ERR, "no memory for a %s event", cci_event_type_str(content->type));
        return false;
    }
    event_prepare(event, endpoint, connection);
    event->public = *content;
    event_post(event);
    return true;
}

void event_free(struct event *event)
{
    if (event->connection) connection_release(event->connection);
    free(event);
}

void events_free(struct endpoint *endpoint)
{
    struct event *event, *following;
    DL_CONCAT(endpoint->taken, endpoint->queued);
    DL_FOREACH_SAFE (endpoint->taken, event, following) event_free(event);
}

/* Acknowledgements wait for a chance to ride on the program's answer. That chance has passed once it asks
 * for more than there is. */
static void look_for_events(struct endpoint *endpoint)
{
    channel_pay_debts(endpoint);
    endpoint->taking = true;
    loop_poll(&endpoint->loop);
    endpoint->taking = false;
    if (!endpoint->queued) channel_pay_debts(endpoint);
}

int cci_get_event(cci_endpoint_t *public, cci_event_t **taken)
{
    if (!public || !taken) return CCI_EINVAL;
    struct endpoint *endpoint = endpoint_of(public);
    INSIDE(endpoint);
    if (!endpoint->queued || ++endpoint->events_taken % EVENTS_BETWEEN_POLLS == 0) look_for_events(endpoint);
    struct event *event = endpoint->queued;
    *taken = event ? &event->public : NULL;
    if (!event) return inbox_has_room(endpoint) ? CCI_EAGAIN : CCI_ENOBUFS;
    DL_DELETE(endpoint->queued, event);
    DL_APPEND(endpoint->taken, event);
    return CCI_SUCCESS;
}

int cci_return_event(cci_event_t *public)
{
    if (!public) return CCI_EINVAL;
    struct event *event = event_of(public);
    struct endpoint *endpoint = event->endpoint;
    INSIDE(endpoint);
    if (event->undecided) return CCI_EINVAL;
    endpoint->receive_buffers_used -= public->type == CCI_EVENT_RECV;
    DL_DELETE(endpoint->taken, event);
    event_free(event);
    inbox_use_room(endpoint);
    return CCI_SUCCESS;
}

/* The descriptor is level-triggered, so there is nothing to arm. */
int cci_arm_os_handle(cci_endpoint_t *endpoint, int flags)
{
    (void)flags;
    return endpoint ? CCI_SUCCESS : CCI_EINVAL;
}
