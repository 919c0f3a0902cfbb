#include "net/link.h"

#include "base/containers.h"
#include "base/settings.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* A frame is its size, its kind and then that many bytes. Unknown kinds are skipped. */
enum frame_kind { FRAME_MESSAGE, FRAME_HEARTBEAT };

enum {
    FRAME_HEADER = 8,
    BATCH_SIZE = 16 << 10,  /* the peer starts on this much while we write more */
    PAUSED_INPUT = 8 << 20, /* a paused link reads this far ahead, and then pushes back */
};

static bool throttled(const struct link *link)
{
    return link->paused && link->input.size - link->input_used > PAUSED_INPUT;
}

static void watch(struct link *link, bool blocked)
{
    uint32_t events = EPOLLRDHUP | (throttled(link) ? 0 : EPOLLIN) | (blocked ? EPOLLOUT : 0);
    if (events == link->watched || link_failed(link)) return;
    struct epoll_event event = {.events = events, .data.ptr = link};
    if (epoll_ctl(link->loop->epoll_fd, link->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, link->stream->fd,
                  &event))
        link_close(link, "cannot watch the socket");
    link->watched = events;
}

struct link *link_open(struct loop *loop, const struct connection *connection,
                       const struct link_handlers *handlers, void *owner)
{
    struct link *link = loop_start(loop) ? malloc(sizeof *link) : NULL;
    if (!link) {
        stream_close(connection->messages);
        stream_close(connection->bulk);
        return NULL;
    }
    *link = (struct link){.loop = loop,
                          .handlers = handlers,
                          .owner = owner,
                          .stream = connection->messages,
                          .bulk.stream = connection->bulk,

                          .heartbeat_interval = MIN(connection->terms.timeout, settings()->timeout) / 8};
    DL_APPEND(loop->links, link);
    /* The handshake may have read ahead. Waiting to write gets the link served at once. */
    watch(link, true);
    loop->heartbeat_due = 0;
    return link;
}

void link_close(struct link *link, const char *why)
{
    if (link_failed(link)) return;
    snprintf(link->failure, sizeof link->failure, "%s", why);
    epoll_ctl(link->loop->epoll_fd, EPOLL_CTL_DEL, link->stream->fd, NULL);
    shutdown(link->stream->fd, SHUT_RDWR);
    link->loop->reaping = true;
    link->loop->heartbeat_due = 0;
    loop_wake_all(link->loop);
}

void link_reap(struct link *link)
{
    if (!link_failed(link) || link->bulk.moving) return;
    link->handlers->closed(link, link->failure);
    if (link->bulk.moving) bulk_drop(link);
    DL_DELETE(link->loop->links, link);
    stream_close(link->stream);
    bulk_free(&link->bulk);
    bytes_free(&link->input);
    bytes_free(&link->output);
    free(link);
}

void link_disown(struct link *link)
{
    close(link->stream->fd);
    link->stream->fd = -1;
    /* The parent's bulk thread may have been inside this stream, so its memory cannot be trusted. */
    if (link->bulk.stream) close(link->bulk.stream->fd);
    link->bulk.stream = NULL;
}

/* ---- Sending ---- */

static struct bytes *begin_frame(struct link *link, enum frame_kind kind)
{
    uint32_t header[] = {0, kind};
    link->message_start = link->output.size;
    bytes_put(&link->output, header, sizeof header);
    return &link->output;
}

static void end_frame(struct link *link)
{
    size_t size = link->output.size - link->message_start - FRAME_HEADER;
    if (link->output.failed)
        link_close(link, "out of memory");
    else if (size > LARGEST_MESSAGE)
        link_close(link, "a message is larger than 256 MiB");
    if (link_failed(link))
        link->output.size = link->output_sent = 0;
    else
        memcpy(link->output.data + link->message_start, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
}

struct bytes *link_begin(struct link *link)
{
    return begin_frame(link, FRAME_MESSAGE);
}

void link_end(struct link *link)
{
    end_frame(link);
    link->messages_sent++;
    if (link->watched & EPOLLOUT) return; /* it leaves as soon as the socket has room */
    if (link_backlog(link) >= BATCH_SIZE || !shortcut_enabled(SHORTCUT_BATCH))
        link_flush(link);
    else
        loop_batch_started(link->loop);
}

static void send_output(struct link *link)
{
    for (size_t sent = 1; sent && link_backlog(link); link->output_sent += sent)
        sent = stream_write(link->stream, link->output.data + link->output_sent, link_backlog(link));
    bool blocked = link_backlog(link) || !stream_flush(link->stream);
    if (link->output_sent > link->output.size / 2) {
        bytes_consume(&link->output, link->output_sent);
        link->output_sent = 0;
    }
    link->spoke = true;
    if (link->stream->failure) link_close(link, link->stream->failure);
    watch(link, blocked);
}

void link_flush(struct link *link)
{
    if (link_backlog(link) && !link_failed(link)) send_output(link);
}

/* ---- Receiving ---- */

static bool deliver_frame(struct link *link, uint32_t kind, struct blob body)
{
    if (kind == FRAME_MESSAGE) {
        link->paused = !link->handlers->message(link, body);
        link->messages_received += !link->paused;
    } else if (kind == FRAME_HEARTBEAT) {
        struct cursor in = cursor_over(body);
        if (cursor_u64(&in) > link->messages_sent)
            link_close(link, "it acknowledges messages that were never sent");
    }
    return !link->paused;
}

static void deliver(struct link *link)
{
    link->delivering = true;
    while (!link->paused && !link_failed(link) && link->input_used < link->input.size) {
        struct cursor in = {link->input.data + link->input_used, link->input.size - link->input_used, false};
        uint32_t size = cursor_u32(&in), kind = cursor_u32(&in);
        if (size > LARGEST_MESSAGE) link_close(link, "a message is larger than 256 MiB");
        struct blob body = cursor_take(&in, size);
        if (in.failed || link_failed(link) || !deliver_frame(link, kind, body)) break;
        link->input_used += FRAME_HEADER + size;
    }
    link->delivering = false;
    if (link->input_used > link->input.size / 2) {
        bytes_consume(&link->input, link->input_used);
        link->input_used = 0;
    }
    watch(link, link->watched & EPOLLOUT);
}

void link_resume(struct link *link)
{
    if (!link->paused || link->delivering) return;
    link->paused = false;
    deliver(link);
    loop_notify(link->loop);
}

/* One read from the socket, and all that TLS can make of it: epoll knows nothing of what TLS still holds. */
static void receive_input(struct link *link)
{
    link->stream->may_receive = true;
    for (size_t got = STREAM_PIECE; got == STREAM_PIECE; link->input.size += got) {
        uint8_t *to = bytes_reserve(&link->input, STREAM_PIECE);
        got = to ? stream_read(link->stream, to, STREAM_PIECE) : 0;
        link->heard |= got > 0;
    }
    deliver(link);
    if (link->input.failed) link_close(link, "out of memory");
    if (link->stream->failure) link_close(link, link->stream->failure);
}

void link_serve(struct link *link, uint32_t events)
{
    if (!link_failed(link) && (events != EPOLLOUT || !link->messages_received)) receive_input(link);
    if (!link_failed(link) && events & EPOLLOUT) send_output(link);
}

int64_t link_keep_alive(struct link *link, int64_t now)
{
    if (link_failed(link)) return NEVER;
    if (now < link->heartbeat_due) return link->heartbeat_due;
    /* Counted in beats, so that time in which this process did not run is not held against the peer. */
    link->silence = link->heard || throttled(link) ? 0 : link->silence + link->heartbeat_interval;
    if (link->silence >= settings()->timeout) {
        char why[80];
        snprintf(why, sizeof why, "silent for %ld ms (YONDER_TIMEOUT)", settings()->timeout / MILLISECOND);
        link_close(link, why);
    } else if (!link->spoke) {
        bytes_put(begin_frame(link, FRAME_HEARTBEAT), &link->messages_received,
                  sizeof link->messages_received);
        end_frame(link);
        link_flush(link);
    }
    link->heard = link->spoke = false;
    return link->heartbeat_due = now + link->heartbeat_interval;
}
