#include "net/transport/stream.h"

#include "base/clock.h"
#include "base/counters.h"
#include "net/event/blocking.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* Of TLS 1.3 with AES-GCM: a record's data, and its header, type and tag. */
enum { LARGEST_RECORD = 16 << 10, RECORD_OVERHEAD = 5 + 1 + 16 };

struct stream *stream_open(int fd)
{
    struct stream *stream = calloc(1, sizeof *stream);
    if (stream)
        stream->fd = fd;
    else
        close(fd);
    return stream;
}

void stream_close(struct stream *stream)
{
    if (!stream) return;
    if (stream->cipher) stream->cipher->free(stream->cipher);
    if (stream->carrier) stream->carrier->type->close(stream->carrier);
    close(stream->fd);
    bytes_free(&stream->incoming);
    bytes_free(&stream->outgoing);
    free(stream);
}

void stream_adopt(struct stream *stream, struct carrier *carrier)
{
    bytes_free(&stream->incoming);
    bytes_free(&stream->outgoing);
    *stream = (struct stream){.fd = stream->fd, .cipher = stream->cipher, .carrier = carrier};
}

void stream_stop(struct stream *stream)
{
    shutdown(stream->fd, SHUT_RDWR);
    if (stream->carrier) stream->carrier->type->stop(stream->carrier);
}

void stream_disown(struct stream *stream)
{
    close(stream->fd);
    if (stream->carrier) stream->carrier->type->disown(stream->carrier);
    stream->fd = -1;
    stream->carrier = NULL;
}

const char *stream_transport(const struct stream *stream)
{
    return stream->carrier ? stream->carrier->type->name : "tcp";
}

static size_t fail(struct stream *stream, const char *why)
{
    if (!stream->failure) stream->failure = why;
    return 0;
}

/* The kernel's TLS reports a record that the socket has refused as a bad message. */
static int socket_error(const struct stream *stream)
{
    return stream->kernel_encrypts && errno == EBADMSG ? EPIPE : errno;
}

static size_t account(struct stream *stream, ssize_t moved, enum counter counter)
{
    if (moved < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (moved < 0) return fail(stream, strerrordesc_np(stream->error = socket_error(stream)));
    counter_add(counter, (uint64_t)moved);
    return (size_t)moved;
}

static size_t receive_some(struct stream *stream, void *to, size_t size)
{
    if (!stream->may_receive) return 0;
    stream->may_receive = false;
    ssize_t got = recvfrom(stream->fd, to, size, 0, NULL, NULL);
    return got == 0 ? fail(stream, "the other end closed the connection")
                    : account(stream, got, BYTES_RECEIVED);
}

static size_t send_some(struct stream *stream, const void *from, size_t size)
{
    ssize_t sent = sendto(stream->fd, from, size, MSG_NOSIGNAL, NULL, 0);
    /* A history would take what vanishes for sent, and forget earlier bytes to make room. */
    if (sent < 0 && stream->reads_to_end && (errno == EPIPE || errno == ECONNRESET))
        return stream->history ? 0 : size;
    if (sent > 0 && stream->kernel_encrypts)
        counter_add(BYTES_SENT, howmany((size_t)sent, LARGEST_RECORD) * RECORD_OVERHEAD);
    return account(stream, sent, BYTES_SENT);
}

static size_t carried(struct stream *stream, size_t moved, enum counter counter)
{
    if (moved && !stream->carrier->type->is_made_of_streams) counter_add(counter, moved);
    stream->failure = stream->carrier->failure;
    return moved;
}

bool stream_delivered(struct stream *stream)
{
    if (stream->carrier) return stream->carrier->type->delivered(stream->carrier);
    int queued = 0; /* a reset, which closing may cause, drops what the kernel still holds */
    ioctl(stream->fd, SIOCOUTQ, &queued);
    return !stream->outgoing.size && !queued;
}

size_t stream_read_raw(struct stream *stream, void *to, size_t size)
{
    struct bytes *incoming = &stream->incoming;
    if (stream->incoming_used == incoming->size) {
        if (!stream->cipher) return receive_some(stream, to, size);
        stream->incoming_used = incoming->size = 0;
        if (!bytes_reserve(incoming, STREAM_PIECE)) return fail(stream, "out of memory");
        incoming->size = receive_some(stream, incoming->data, STREAM_PIECE);
    }
    size = MIN(size, incoming->size - stream->incoming_used);
    memcpy(to, incoming->data + stream->incoming_used, size);
    stream->incoming_used += size;
    return size;
}

static size_t take(struct stream *stream, void *to, size_t size, bool lent)
{
    struct carrier *carrier = stream->carrier;
    if (stream->failure) return 0;
    size_t got = carrier ? carried(stream, carrier->type->receive(carrier, to, size, lent), BYTES_RECEIVED)
                 : stream->cipher ? stream->cipher->read(stream, to, size)
                                  : stream_read_raw(stream, to, size);
    if (got && stream->history) stream->history->received += got;
    return got;
}

size_t stream_read(struct stream *stream, void *to, size_t size)
{
    return take(stream, to, size, false);
}

size_t stream_read_lent(struct stream *stream, void *to, size_t size)
{
    return take(stream, to, size, true);
}

static bool send_outgoing(struct stream *stream)
{
    struct bytes *outgoing = &stream->outgoing;
    if (stream->outgoing_sent < outgoing->size)
        stream->outgoing_sent +=
            send_some(stream, outgoing->data + stream->outgoing_sent, outgoing->size - stream->outgoing_sent);
    if (stream->outgoing_sent < outgoing->size) return false;
    stream->outgoing_sent = outgoing->size = 0;
    return true;
}

static size_t transmit(struct stream *stream, struct blob data, bool lent)
{
    struct carrier *carrier = stream->carrier;
    if (carrier) return carried(stream, carrier->type->send(carrier, data.data, data.size, lent), BYTES_SENT);
    if (!stream->cipher) return send_some(stream, data.data, data.size);
    data.size = MIN(data.size, STREAM_PIECE);
    if (stream->kernel_encrypts) return send_some(stream, data.data, data.size);
    size_t taken = stream->cipher->write(stream, data);
    send_outgoing(stream);
    return taken;
}

bool stream_flush(struct stream *stream)
{
    while (send_outgoing(stream)) {
        struct blob again = stream->history ? history_to_resend(stream->history) : (struct blob){0};
        if (!again.size) return true;
        size_t sent = stream->failure ? 0 : transmit(stream, again, false);
        if (!sent) break;
        stream->history->position += sent;
    }
    return false;
}

bool stream_has_unsent(const struct stream *stream)
{
    return stream->outgoing.size || (stream->history && history_to_resend(stream->history).size);
}

static size_t give(struct stream *stream, struct blob data, bool lent)
{
    if (stream->failure || !stream_flush(stream)) return 0;
    size_t taken = stream->history ? history_skip(stream->history, data.size) : 0;
    if (taken) return taken;
    taken = transmit(stream, data, lent);
    if (taken && stream->history) history_keep(stream->history, (struct blob){data.data, taken}, lent);
    return taken;
}

size_t stream_write(struct stream *stream, const void *from, size_t size)
{
    return give(stream, (struct blob){from, size}, false);
}

size_t stream_write_lent(struct stream *stream, const void *from, size_t size)
{
    return give(stream, (struct blob){from, size}, true);
}

static bool await_events(struct stream *stream, short events, int64_t deadline)
{
    if (stream->failure) return false;
    if (clock_now() > deadline ||
        !blocking_poll(&(struct pollfd){.fd = stream->fd, .events = events}, 1, &deadline))
        fail(stream, "no answer in time");
    return !stream->failure;
}

static bool flush_all(struct stream *stream, int64_t deadline)
{
    while (!stream_flush(stream))
        if (!await_events(stream, POLLOUT, deadline)) return false;
    return true;
}

bool stream_await(struct stream *stream, int64_t deadline)
{
    stream->may_receive = true;
    return flush_all(stream, deadline) && await_events(stream, POLLIN, deadline);
}

bool stream_read_all(struct stream *stream, void *to, size_t size, int64_t deadline)
{
    for (size_t done = 0; (done += stream_read(stream, (char *)to + done, size - done)) < size;)
        if (!stream_await(stream, deadline)) return false;
    return true;
}

bool stream_write_all(struct stream *stream, struct blob data, int64_t deadline)
{
    for (size_t done = 0;
         (done += stream_write(stream, (const char *)data.data + done, data.size - done)) < data.size;)
        if (!await_events(stream, POLLOUT, deadline)) return false;
    return flush_all(stream, deadline);
}
