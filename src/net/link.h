/* A connection to one peer: framed messages that leave in batches, heartbeats, and a bulk stream.
 * Call everything with the loop's lock held. */
#pragma once

#include "net/bulk.h"
#include "net/handshake.h"
#include "net/loop.h"

enum { LARGEST_MESSAGE = 256 << 20 };

struct link_handlers {
    /* Returns false to leave the message, and all after it, until link_resume. */
    bool (*message)(struct link *link, struct blob message);
    /* Comes once, after the last transfer has ended, and never from inside a link_ call. Frees the link. */
    void (*closed)(struct link *link, const char *why);
};

struct link {
    struct loop *loop;
    const struct link_handlers *handlers;
    void *owner;
    struct stream *stream;
    struct bulk bulk;
    struct bytes input, output;
    size_t input_used, output_sent, message_start;
    uint64_t messages_sent, messages_received;
    uint32_t watched; /* epoll events */
    bool paused, delivering;
    bool heard, spoke; /* since the last heartbeat */
    int64_t silence, heartbeat_interval, heartbeat_due;
    char failure[128]; /* empty while the link works */
    struct link *prev, *next, *prev_moving, *next_moving;
};

/* Takes the connection's streams over, also when it returns NULL. The bulk stream may follow later. */
struct link *link_open(struct loop *loop, const struct connection *connection,
                       const struct link_handlers *handlers, void *owner);
void link_close(struct link *link, const char *why);

/* Whatever is appended to the result until link_end is one message. On a failed link it goes nowhere. */
struct bytes *link_begin(struct link *link);
void link_end(struct link *link);
void link_flush(struct link *link);
void link_resume(struct link *link);

static inline bool link_failed(const struct link *link)
{
    return link->failure[0] != '\0';
}

/* The bytes of messages that have not left yet. */
static inline size_t link_backlog(const struct link *link)
{
    return link->output.size - link->output_sent;
}

/* For the loop. */
void link_serve(struct link *link, uint32_t events);
int64_t link_keep_alive(struct link *link, int64_t now);
void link_reap(struct link *link);
void link_disown(struct link *link);
