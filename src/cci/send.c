#include "cci/operation.h"
#include "net/transport/udp/datagram.h"

static void gather(uint8_t *to, const struct iovec *parts, uint32_t count)
{
    for (uint32_t i = 0; i < count; to += parts[i++].iov_len)
        if (parts[i].iov_len) memcpy(to, parts[i].iov_base, parts[i].iov_len);
}

static int send_on_link(struct connection_state *connection, const struct iovec *parts, uint32_t count,
                        size_t size, const void *context, int flags)
{
    bool clear = operations_clear_for_send(connection);
    struct operation *operation = operation_make(connection, MESSAGE_SEND, clear ? 0 : size, context, flags);
    if (!operation) return CCI_ENOMEM;
    if (clear) {
        struct bytes *out = operation_begin_send(operation);
        for (uint32_t i = 0; i < count; i++) bytes_put(out, parts[i].iov_base, parts[i].iov_len);
        link_end(connection->link);
    } else {
        gather(operation->payload, parts, count);
        operation_queue(operation);
    }
    return operation_conclude(connection, flags & CCI_FLAG_BLOCKING ? operation : NULL);
}

static int send_datagram(struct connection_state *connection, const struct iovec *parts, uint32_t count,
                         size_t size)
{
    struct endpoint *endpoint = connection->endpoint;
    struct blob data = {count == 1 ? parts->iov_base : endpoint->datagram->storage, size};
    if (count != 1) gather(endpoint->datagram->storage, parts, count);
    bool taken = udp_send(endpoint->datagrams, &connection->peer, connection->peer_addressee, data);
    return taken ? CCI_SUCCESS : CCI_ENOBUFS;
}

static int send_unreliably(struct connection_state *connection, const struct iovec *parts, uint32_t count,
                           size_t size, const void *context, int flags)
{
    int status = connection->addressee ? send_datagram(connection, parts, count, size)
                                       : send_on_link(connection, parts, count, size, NULL, CCI_FLAG_SILENT);
    if (status != CCI_SUCCESS || flags & (CCI_FLAG_BLOCKING | CCI_FLAG_SILENT)) return status;
    cci_event_t event = {.send = {CCI_EVENT_SEND, CCI_SUCCESS, &connection->public, (void *)context}};
    return event_announce(connection->endpoint, connection, &event) ? CCI_SUCCESS : CCI_ENOMEM;
}

int cci_sendv(cci_connection_t *public, const struct iovec *data, uint32_t count, const void *context,
              int flags)
{
    if (!public || (count && !data) || !flags_suit(public, flags)) return CCI_EINVAL;
    size_t size = 0;
    for (uint32_t i = 0; i < count; size += data[i++].iov_len) {
        if (data[i].iov_len && !data[i].iov_base) return CCI_EINVAL;
        if (data[i].iov_len > public->max_send_size - size) return CCI_EMSGSIZE;
    }
    struct connection_state *connection = connection_of(public);
    INSIDE(connection->endpoint);
    int status = operations_admit_send(connection);
    if (status != CCI_SUCCESS) return status;
    return connection_is_reliable(connection)
               ? send_on_link(connection, data, count, size, context, flags)
               : send_unreliably(connection, data, count, size, context, flags);
}

int cci_send(cci_connection_t *connection, const void *msg, uint32_t len, const void *context, int flags)
{
    return cci_sendv(connection, &(struct iovec){(void *)msg, len}, 1, context, flags);
}
