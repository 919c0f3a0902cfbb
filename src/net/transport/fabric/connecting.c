/* Offers, and the way from one to a connected endpoint.
 *
 * The end that offers listens, and the end that takes the offer is the initiator. That is the only rule: each
 * socket has one offer, so two ends that dial each other never contend for a connection.
 *
 * Read depths fit both devices without our help. The verbs provider asks for RDMA_MAX_INIT_DEPTH and
 * RDMA_MAX_RESP_RES, which librdmacm replaces with the device's limits when it connects, and with the smaller
 * of those and the request's when it accepts. */
#include "base/clock.h"
#include "base/settings.h"
#include "net/transport/fabric/channel.h"
#include "net/transport/fabric/fabric.h"
#include "net/transport/fabric/pins.h"

#include <errno.h>
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { FORMAT = 1 }; /* of offers and messages */

/* It holds no host, so that an offer cannot point the taker at a third machine. */
struct offer {
    uint8_t format, provider;
    in_port_t port;
    uint8_t cookie[COOKIE_SIZE];
};

_Static_assert(sizeof(struct offer) <= LARGEST_OFFER, "an offer fits");

enum { MEMORY_SIZE = (SEND_SLOTS + RECEIVE_SLOTS) * SLOT_SIZE + BOUNCE_SIZE };

/* Whatever may run short is taken before the offer is made or taken, while the socket can still serve. */
static bool prepare(struct channel *channel, struct problem *problem)
{
    if (!(channel->memory = aligned_alloc(SLOT_SIZE, MEMORY_SIZE))) return FAIL(problem, "out of memory");
    channel->memory_pin =
        fabric_pin_new(channel->device, channel->memory, MEMORY_SIZE, FI_SEND | FI_RECV | FI_READ);
    if (!channel->memory_pin)
        return FAIL(problem, "cannot register %d bytes for RDMA; is `ulimit -l` high enough?", MEMORY_SIZE);
    fabric_sender_start(channel, channel->memory);
    if ((channel->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0)
        return FAIL(problem, "cannot make a timer: %s", strerror(errno));
    return fabric_watch(channel, channel->timer, problem) &&
           fabric_open_events(channel, &channel->events, problem) &&
           fabric_open_completions(channel, problem);
}

/* The receives are posted here, before the peer can learn of the endpoint. */
static long open_endpoint(struct channel *channel, struct fi_info *info)
{
    struct fid_ep *endpoint;
    long result = fi_endpoint(channel->device->domain, info, &endpoint, NULL);
    if (result != 0) return result;
    channel->endpoint = endpoint;
    if ((result = fi_ep_bind(endpoint, channel->events.fid, 0)) != 0 ||
        (result = fi_ep_bind(endpoint, channel->completions.fid, FI_TRANSMIT | FI_RECV)) != 0 ||
        (result = fi_enable(endpoint)) != 0)
        return result;
    return fabric_receiver_start(channel, channel->memory + SEND_SLOTS * SLOT_SIZE);
}

static long open_listener(struct channel *channel, union fabric_ip *bound)
{
    struct fid_pep *listener;
    long result = fi_passive_ep(channel->device->fabric, channel->device->info, &listener, NULL);
    if (result != 0) return result;
    channel->listener = listener;
    if ((result = fi_pep_bind(listener, channel->requests.fid, 0)) != 0 ||
        (result = fi_listen(listener)) != 0)
        return result;
    return fi_getname(&listener->fid, bound, &(size_t){sizeof *bound});
}

/* The listener has a queue of its own, so that strangers' unfinished requests go when it does. */
static bool make_offer(struct channel *channel, struct bytes *out, struct problem *problem)
{
    union fabric_ip bound = {0};
    if (getrandom(channel->cookie, COOKIE_SIZE, 0) != COOKIE_SIZE)
        return FAIL(problem, "cannot get random bytes: %s", strerror(errno));
    if (!fabric_open_events(channel, &channel->requests, problem) ||
        !libfabric_did(open_listener(channel, &bound), "listen for RDMA", problem))
        return false;
    struct offer offer = {FORMAT, channel->device->provider, *fabric_ip_port(&bound)};
    memcpy(offer.cookie, channel->cookie, COOKIE_SIZE);
    bytes_put(out, &offer, sizeof offer);
    return !out->failed || FAIL(problem, "out of memory");
}

static struct carrier *keep_if(bool started, struct channel *channel)
{
    if (started) return &channel->carrier;
    channel->carrier.type->close(&channel->carrier);
    return NULL;
}

struct carrier *fabric_offer(int socket, bool hardware_only, struct bytes *offer, struct problem *problem)
{
    union fabric_ip own;
    if (!fabric_ips_of(socket, &own, NULL, problem)) return NULL;
    struct fabric_device *device = fabric_best_device(&own, hardware_only, problem);
    struct channel *channel = device ? fabric_channel_new(device, problem) : NULL;
    return channel ? keep_if(prepare(channel, problem) && make_offer(channel, offer, problem), channel)
                   : NULL;
}

static bool read_offer(struct blob blob, struct offer *offer, struct problem *problem)
{
    struct cursor cursor = cursor_over(blob);
    cursor_read(&cursor, offer, sizeof *offer);
    if (cursor.failed || cursor.left || offer->format != FORMAT || offer->port == 0 ||
        (offer->provider != PROVIDER_VERBS && offer->provider != PROVIDER_TCP))
        return FAIL(problem, "the offer of RDMA is malformed");
    return true;
}

/* The verbs provider resolves the address at once, and waits for that; the kernel knows the answer already,
 * from the socket. It resolves the route in the background. */
static long dial(struct channel *channel, const union fabric_ip *peer, const struct offer *offer)
{
    struct fi_info *info = libfabric.dupinfo(channel->device->info);
    if (!info) return -FI_ENOMEM;
    channel->initiator = true;
    free(info->dest_addr);
    info->dest_addr = fabric_ip_copy(peer, &info->dest_addrlen);
    long result = info->dest_addr ? open_endpoint(channel, info) : -FI_ENOMEM;
    libfabric.freeinfo(info);
    return result != 0 ? result : fi_connect(channel->endpoint, peer, offer->cookie, COOKIE_SIZE);
}

struct carrier *fabric_take(int socket, bool hardware_only, struct blob blob, struct problem *problem)
{
    struct offer offer;
    union fabric_ip own, peer;
    if (!read_offer(blob, &offer, problem) || !fabric_ips_of(socket, &own, &peer, problem)) return NULL;
    *fabric_ip_port(&peer) = offer.port;
    struct fabric_device *device = fabric_device_of(offer.provider, &own, hardware_only, problem);
    struct channel *channel = device ? fabric_channel_new(device, problem) : NULL;
    if (!channel) return NULL;
    return keep_if(prepare(channel, problem) &&
                       libfabric_did(dial(channel, &peer, &offer), "connect over RDMA", problem),
                   channel);
}

static void close_listener(struct channel *channel)
{
    if (channel->listener) fi_close(&channel->listener->fid);
    channel->listener = NULL;
    fabric_close_queue(channel, &channel->requests);
}

static void answer(struct channel *channel, struct fi_info *request, struct blob cookie)
{
    /* Some transports pad what a request carries. */
    cookie.size = smaller(cookie.size, COOKIE_SIZE);
    if (!blob_equal(cookie, BLOB_OF(channel->cookie))) {
        fi_reject(channel->listener, request->handle, NULL, 0);
        return;
    }
    long result = open_endpoint(channel, request);
    if (result == 0) result = fi_accept(channel->endpoint, NULL, 0);
    if (result != 0) {
        fabric_end(channel, "cannot accept the RDMA connection", result);
        fi_reject(channel->listener, request->handle, NULL, 0);
    }
    close_listener(channel);
}

/* A request that fails may be a stranger's, so only the timeout ends the wait for the right one. */
static void read_request(struct channel *channel)
{
    struct fid_eq *queue = (struct fid_eq *)channel->requests.fid;
    union {
        struct fi_eq_cm_entry head;
        uint8_t bytes[sizeof(struct fi_eq_cm_entry) + CONNECTION_DATA_SIZE];
    } entry;
    uint32_t event;
    ssize_t size = fi_eq_read(queue, &event, &entry, sizeof entry, 0);
    if (size == -FI_EAVAIL) fi_eq_readerr(queue, &(struct fi_eq_err_entry){0}, 0);
    if (size < (ssize_t)sizeof entry.head || event != FI_CONNREQ) return;
    answer(channel, entry.head.info, (struct blob){entry.head.data, (size_t)size - sizeof entry.head});
    libfabric.freeinfo(entry.head.info);
}

static void start_timer(struct channel *channel)
{
    channel->deadline = clock_now() + settings()->fabric_timeout;
    struct itimerspec expiry = {.it_value = clock_timespec(channel->deadline)};
    timerfd_settime(channel->timer, TFD_TIMER_ABSTIME, &expiry, NULL);
}

static void close_timer(struct channel *channel)
{
    if (channel->timer < 0) return;
    fabric_unwatch(channel, channel->timer);
    close(channel->timer);
    channel->timer = -1;
}

/* iWARP lets the end that accepted send only after it has received, so the initiator greets it. */
static bool has_greeted(struct channel *channel)
{
    if (!channel->initiator) return channel->receiver.heard;
    return channel->established && fabric_post(channel, MESSAGE_NOTE, (struct blob){0});
}

static void take_step(struct channel *channel)
{
    if (channel->listener) read_request(channel);
    fabric_progress(channel, true);
    if (channel->carrier.failure) return;
    /* The peer may have come, sent and gone since the last step. */
    channel->connected = channel->end || (channel->established && has_greeted(channel));
    if (!channel->connected && clock_now() >= channel->deadline)
        fabric_end(channel, "connecting over RDMA took longer than YONDER_FABRIC_TIMEOUT", 0);
}

bool fabric_connect(struct channel *channel)
{
    if (!channel->deadline) start_timer(channel);
    while (!channel->connected && !channel->carrier.failure) {
        take_step(channel);
        if (!channel->connected && !channel->end && fabric_arm_queues(channel)) return false;
    }
    close_timer(channel);
    return channel->connected;
}

void fabric_disconnect(struct channel *channel)
{
    if (channel->endpoint) {
        if (channel->established) fi_shutdown(channel->endpoint, 0);
        fi_close(&channel->endpoint->fid);
        channel->endpoint = NULL;
    }
    close_listener(channel);
    close_timer(channel);
    fabric_close_queue(channel, &channel->completions);
    fabric_close_queue(channel, &channel->events);
    fabric_pin_release(channel->memory_pin);
    channel->memory_pin = NULL;
}
