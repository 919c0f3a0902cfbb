#include "cci/rma.h"

#include "cci/operation.h"

/* Up to here, a copy costs less than a second system call. */
enum { LARGEST_INLINE = 16 << 10 };

bool rma_end_with_data(struct link *link, struct bytes *out, struct piece *piece)
{
    bool attached = piece->region.size > LARGEST_INLINE;
    if (!attached) bytes_put(out, piece->region.base, piece->region.size);
    link_end(link);
    if (attached) link_attach(link, piece);
    return attached;
}

static bool carries_data_for(const struct cursor *in, size_t size)
{
    return in->left == (size > LARGEST_INLINE ? 0 : size);
}

bool rma_take_data(struct link *link, struct cursor *in, struct piece *piece)
{
    if (!carries_data_for(in, piece->region.size)) return false;
    if (!in->left) {
        link_expect(link, piece);
        return true;
    }
    if (piece->region.base) cursor_read(in, piece->region.base, piece->region.size);
    piece->done(piece, true);
    return true;
}

/* ---- The target ---- */

struct service {
    struct piece piece;
    struct connection_state *connection;
    struct registration *registration; /* NULL while the data of a refused write is dropped */
};

static void count_done(struct connection_state *connection)
{
    connection->received++;
    channel_owe(connection);
}

static void end_service(struct service *service)
{
    if (service->registration) service->registration->users--;
    free(service);
}

static void written(struct piece *piece, bool moved)
{
    struct service *service = CONTAINER_OF(piece, struct service, piece);
    if (moved) count_done(service->connection);
    end_service(service);
}

static void replied(struct piece *piece, bool moved)
{
    (void)moved;
    struct service *service = CONTAINER_OF(piece, struct service, piece);
    service->connection->open_replies--;
    end_service(service);
}

static void refuse(struct connection_state *connection)
{
    bytes_put(channel_begin(connection, MESSAGE_REFUSAL), &connection->received, sizeof connection->received);
    link_end(connection->link);
}

static void reply(struct connection_state *connection, struct service *service)
{
    connection->received++;
    connection->open_replies++;
    service->piece.done = replied;
    if (!rma_end_with_data(connection->link, channel_begin(connection, MESSAGE_DATA), &service->piece))
        replied(&service->piece, true);
    link_flush(connection->link);
}

bool rma_serve(struct connection_state *connection, enum message_kind kind, struct cursor *in)
{
    struct rma_target target;
    bool writing = kind == MESSAGE_WRITE;
    cursor_read(in, &target, sizeof target);
    if (in->failed || !target.length || !carries_data_for(in, writing ? target.length : 0)) return false;
    struct registration *found =
        rma_find(connection->endpoint, &target, writing ? CCI_FLAG_WRITE : CCI_FLAG_READ);
    connection->refused_last = !found;
    if (!found) refuse(connection);
    if (!found && !writing) {
        count_done(connection);
        return true;
    }
    struct service *service = malloc(sizeof *service);
    if (!service) return false;
    struct region region = region_linear(found ? found->base + target.offset : NULL, target.length);
    *service = (struct service){{.region = region, .done = written}, connection, found};
    if (found) found->users++;
    if (writing) return rma_take_data(connection->link, in, &service->piece);
    reply(connection, service);
    return true;
}

/* ---- The initiator ---- */

/* With a message, an RMA is two operations, of which the second reports for both. Returns the last. */
static struct operation *make_operations(struct connection_state *connection, struct blob message,
                                         const void *context, int flags, struct operation **rma)
{
    *rma =
        operation_make(connection, flags & CCI_FLAG_READ ? MESSAGE_READ : MESSAGE_WRITE, 0, context, flags);
    if (!*rma || !message.data) return *rma;
    struct operation *send = operation_make(connection, MESSAGE_AFTER_RMA, message.size, context, flags);
    if (!send) {
        event_free(&(*rma)->event);
        return NULL;
    }
    memcpy(send->payload, message.data, message.size);
    (*rma)->leads = true;
    (*rma)->flags &= ~CCI_FLAG_BLOCKING;
    return send;
}

int cci_rma(cci_connection_t *public, const void *msg, uint32_t msg_len, cci_rma_handle_t *local,
            uint64_t local_offset, cci_rma_handle_t *remote, uint64_t remote_offset, uint64_t data_len,
            const void *context, int flags)
{
    if (!public || !local || !remote || !data_len || (msg_len && !msg) ||
        public->attribute == CCI_CONN_ATTR_UU || !(flags & CCI_FLAG_READ) == !(flags & CCI_FLAG_WRITE) ||
        !flags_suit(public, flags))
        return CCI_EINVAL;
    if (msg_len > public->max_send_size) return CCI_EMSGSIZE;
    struct connection_state *connection = connection_of(public);
    INSIDE(connection->endpoint);
    int status = operations_admit_rma(connection);
    if (status != CCI_SUCCESS) return status;
    struct registration *found =
        rma_find(connection->endpoint, &(struct rma_target){*local, local_offset, data_len}, 0);
    if (!found) return CCI_ERR_RMA_HANDLE;
    struct operation *rma,
        *last = make_operations(connection, (struct blob){msg, msg_len}, context, flags, &rma);
    if (!last) return CCI_ENOMEM;
    found->users++;
    rma->local = found;
    rma->piece = (struct piece){.region = region_linear(found->base + local_offset, data_len)};
    rma->target = (struct rma_target){.offset = remote_offset, .length = data_len};
    memcpy(&rma->target.handle, remote, sizeof *remote); /* it may lie in a message, at any address */
    operation_queue(rma);
    if (last != rma) operation_queue(last);
    operations_release(connection);
    return operation_conclude(connection, flags & CCI_FLAG_BLOCKING ? last : NULL);
}
