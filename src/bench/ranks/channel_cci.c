/* Yonder's own transports, through libcci. What is too long for one message goes by RMA. */
#include "bench/ranks/channel.h"

#include "base/clock.h"

#include <cci.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE (60 * SECOND)
#define DATAGRAM_PATIENCE SECOND
enum { CONNECT_SECONDS = 5, POLLS_BETWEEN_YIELDS = 16 };

static const char *const cci_transports[WAYS] = {
    [WAY_TCP] = "tcp", [WAY_SHM] = "sm", [WAY_UDP] = "sock", [WAY_FABRIC] = "verbs"};

/* What a rank tells the other before they connect. */
struct card {
    char uri[ADDRESS_TEXT_SIZE];
    struct cci_rma_handle inbox;
};

struct cci_side {
    bool is_initialized;
    cci_endpoint_t *endpoint;
    cci_connection_t *connection;
    cci_rma_handle_t *outbox;
    struct card own, peer;
};

static bool succeeded(struct channel *channel, int status, const char *what)
{
    return status == CCI_SUCCESS || FAIL(&channel->problem, "rank %d cannot %s: %s", yonder_bench_rank(),
                                         what, cci_strerror(NULL, (cci_status_t)status));
}

static cci_event_t *next_event(struct channel *channel, int64_t patience)
{
    int64_t deadline = clock_coarse() + patience;
    for (unsigned polls = 1; clock_coarse() < deadline; polls++) {
        cci_event_t *event;
        int status = cci_get_event(channel->cci->endpoint, &event);
        if (status != CCI_EAGAIN) return succeeded(channel, status, "receive") ? event : NULL;
        if (polls % POLLS_BETWEEN_YIELDS == 0) sched_yield(); /* the peer may need this core */
    }
    problem_set(&channel->problem, "nothing reached rank %d for %d s", yonder_bench_rank(),
                (int)(patience / SECOND));
    return NULL;
}

static void discard(cci_event_t *event)
{
    if (event->type == CCI_EVENT_CONNECT_REQUEST) cci_reject(event);
    cci_return_event(event);
}

/* Sends are silent, so one that has an event has failed. */
static cci_event_t *await_event(struct channel *channel, cci_event_type_t type)
{
    for (;;) {
        cci_event_t *event = next_event(channel, channel->largest_datagram ? DATAGRAM_PATIENCE : PATIENCE);
        if (!event || event->type == type) return event;
        int status = event->type == CCI_EVENT_SEND ? (int)event->send.status : CCI_SUCCESS;
        discard(event);
        if (!succeeded(channel, status, "send")) return NULL;
    }
}

static int try_send(struct channel *channel, size_t offset, size_t size)
{
    const struct cci_side *cci = channel->cci;
    if (size <= cci->connection->max_send_size)
        return cci_send(cci->connection, channel->outbox + offset, (uint32_t)size, NULL, CCI_FLAG_SILENT);
    return cci_rma(cci->connection, "", 1, cci->outbox, offset, &cci->peer.inbox, offset, size, NULL,
                   CCI_FLAG_WRITE | CCI_FLAG_SILENT);
}

static bool send_burst(struct channel *channel, size_t size, unsigned count)
{
    int64_t deadline = clock_coarse() + PATIENCE;
    int status = CCI_SUCCESS;
    for (unsigned i = 0; i < count && status == CCI_SUCCESS; i++) {
        do status = try_send(channel, i * size, size);
        while (status == CCI_ENOBUFS && clock_coarse() < deadline);
    }
    return succeeded(channel, status, "send");
}

static bool receive_burst(struct channel *channel, size_t size, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        cci_event_t *event = await_event(channel, CCI_EVENT_RECV);
        if (!event) return false;
        bool came_by_rma = size > channel->cci->connection->max_send_size;
        if (!came_by_rma && event->recv.len == size) memcpy(channel->inbox + i * size, event->recv.ptr, size);
        cci_return_event(event);
    }
    return true;
}

void channel_drain_cci(struct channel *channel)
{
    for (cci_event_t *event; (event = next_event(channel, DATAGRAM_PATIENCE / 10));) discard(event);
}

/* The device with the address, else the first of its kind. */
static cci_device_t *choose_device(enum way way, const char *address)
{
    cci_device_t *const *devices, *chosen = NULL;
    if (cci_get_devices(&devices) != CCI_SUCCESS) return NULL;
    for (; *devices; devices++)
        if ((*devices)->up && strcmp((*devices)->transport, cci_transports[way]) == 0 &&
            (!chosen || strcmp((*devices)->info, address) == 0))
            chosen = *devices;
    return chosen;
}

static bool open_endpoint(struct channel *channel, enum way way, bool is_on_one_host)
{
    struct cci_side *cci = channel->cci;
    if (way == WAY_SHM && !is_on_one_host) return FAIL(&channel->problem, "the ranks are on different hosts");
    cci->is_initialized = succeeded(channel, cci_init(CCI_ABI_VERSION, 0, &(uint32_t){0}), "start CCI");
    if (!cci->is_initialized) return false;
    cci_device_t *device = choose_device(way, is_on_one_host ? "127.0.0.1" : yonder_bench_host_address());
    if (!device)
        return FAIL(&channel->problem, "%s has no %s; cci_info lists its devices", yonder_bench_host_name(),
                    way == WAY_FABRIC ? "RDMA device" : "device for it");
    return succeeded(channel, cci_create_endpoint(device, 0, &cci->endpoint, NULL), "open an endpoint");
}

static bool write_card(struct channel *channel)
{
    struct cci_side *cci = channel->cci;
    char *uri;
    if (!succeeded(channel, cci_get_opt(cci->endpoint, CCI_OPT_ENDPT_URI, (void *)&uri), "find its URI"))
        return false;
    snprintf(cci->own.uri, sizeof cci->own.uri, "%s", uri);
    free(uri);
    cci_rma_handle_t *inbox;
    int status = cci_rma_register(cci->endpoint, channel->outbox, channel->capacity, 0, &cci->outbox);
    if (status == CCI_SUCCESS)
        status = cci_rma_register(cci->endpoint, channel->inbox, channel->capacity, CCI_FLAG_WRITE, &inbox);
    if (status == CCI_SUCCESS) cci->own.inbox = *inbox;
    return succeeded(channel, status, "register memory");
}

static bool call_peer(struct channel *channel, enum way way, yonder_bench_uuid run_id)
{
    struct cci_side *cci = channel->cci;
    int status = cci_connect(cci->endpoint, cci->peer.uri, &run_id, sizeof run_id,
                             way == WAY_UDP ? CCI_CONN_ATTR_UU : CCI_CONN_ATTR_RO, NULL, 0,
                             &(struct timeval){.tv_sec = CONNECT_SECONDS});
    if (status == CCI_SUCCESS) {
        cci_event_t *event = await_event(channel, CCI_EVENT_CONNECT);
        if (!event) return false;
        status = (int)event->connect.status;
        cci->connection = event->connect.connection;
        cci_return_event(event);
    }
    return status == CCI_SUCCESS ||
           FAIL(&channel->problem, "rank %d cannot connect to %s: %s", yonder_bench_rank(), cci->peer.uri,
                cci_strerror(NULL, (cci_status_t)status));
}

static bool is_from_run(cci_event_t *event, yonder_bench_uuid run_id)
{
    return event->type == CCI_EVENT_CONNECT_REQUEST && event->request.data_len == sizeof run_id &&
           memcmp(event->request.data_ptr, &run_id, sizeof run_id) == 0;
}

static bool answer_peer(struct channel *channel, yonder_bench_uuid run_id)
{
    cci_event_t *event;
    while ((event = next_event(channel, CONNECT_SECONDS * SECOND)) && !is_from_run(event, run_id))
        discard(event);
    if (!event) return false;
    int status = cci_accept(event, NULL);
    cci_return_event(event);
    if (!succeeded(channel, status, "accept") || !(event = await_event(channel, CCI_EVENT_ACCEPT)))
        return false;
    status = (int)event->accept.status;
    channel->cci->connection = event->accept.connection;
    cci_return_event(event);
    return succeeded(channel, status, "accept");
}

bool channel_open_cci(struct channel *channel, enum way way, struct pair pair, yonder_bench_uuid run_id)
{
    struct cci_side *cci = channel->cci = team_allocate(1, sizeof *cci);
    channel->send = send_burst;
    channel->receive = receive_burst;
    bool is_ready =
        open_endpoint(channel, way, team_shares_host(pair.first, pair.second)) && write_card(channel);
    if (!team_agree(channel->comm, is_ready, &channel->problem)) return false;
    MPI_Sendrecv(&cci->own, sizeof cci->own, MPI_BYTE, !channel->side, 0, &cci->peer, sizeof cci->peer,
                 MPI_BYTE, !channel->side, 0, channel->comm, MPI_STATUS_IGNORE);
    bool is_connected = channel->side == 0 ? call_peer(channel, way, run_id) : answer_peer(channel, run_id);
    if (is_connected && way == WAY_UDP) channel->largest_datagram = cci->connection->max_send_size;
    return team_agree(channel->comm, is_connected, &channel->problem);
}

void channel_close_cci(struct channel *channel)
{
    if (channel->cci->endpoint) cci_destroy_endpoint(channel->cci->endpoint);
    if (channel->cci->is_initialized) cci_finalize();
    free(channel->cci);
}
