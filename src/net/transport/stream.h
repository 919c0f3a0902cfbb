/* A non-blocking byte stream over a socket, with encryption as an option, or over a carrier that has taken
 * the socket's place. One thread at a time may use it. */
#pragma once

#include "net/transport/carrier.h"
#include "net/transport/history.h"

#include <sys/types.h>

/* A system call for each 16 KiB record is slow, so records travel in pieces of this size. */
enum { STREAM_PIECE = 256 << 10 };

struct stream;

/* Encrypts a stream. It takes records by stream_read_raw, and appends its own to `outgoing`. */
struct cipher {
    /* These return the bytes moved, and set `failure` on damage. */
    size_t (*read)(struct stream *stream, void *to, size_t size);
    size_t (*write)(struct stream *stream, struct blob data);
    void (*free)(struct cipher *cipher);
};

struct stream {
    int fd;
    struct cipher *cipher;
    struct carrier *carrier;
    struct history *history;         /* of a stream that may be resumed; its link owns it */
    struct bytes incoming, outgoing; /* records, as they are on the socket */
    size_t incoming_used, outgoing_sent;
    bool may_receive;     /* the next read may call the kernel; cleared when it has */
    bool reads_to_end;    /* writes to a peer that has left do not fail, so that what it sent is still read */
    bool kernel_encrypts; /* what is sent, so the cipher only reads */
    const char *failure;  /* why the stream has ended, or NULL */
    int error;            /* the socket's errno, if that is why */
};

/* Takes the socket over, also when it returns NULL. */
struct stream *stream_open(int fd);
void stream_close(struct stream *stream);
/* Moves on to a carrier, and takes it over. What the socket still holds is dropped. */
void stream_adopt(struct stream *stream, struct carrier *carrier);
/* Ends it for both sides, and gives lent memory back. */
void stream_stop(struct stream *stream);
/* In a child process: closes the descriptors and nothing more. */
void stream_disown(struct stream *stream);

static inline bool stream_is_encrypted(const struct stream *stream)
{
    return stream->cipher && !stream->carrier;
}

const char *stream_transport(const struct stream *stream);

/* These return the bytes moved: 0 when they would block, or when `failure` is set. */
size_t stream_read(struct stream *stream, void *to, size_t size);
size_t stream_write(struct stream *stream, const void *from, size_t size);

/* The same without a copy where the carrier can do that, under its rules for lent memory. A history
 * borrows written memory too, until history_return_lent. */
size_t stream_read_lent(struct stream *stream, void *to, size_t size);
size_t stream_write_lent(struct stream *stream, const void *from, size_t size);

/* Sends what earlier writes have left. Returns whether all of it has gone. */
bool stream_flush(struct stream *stream);
bool stream_has_unsent(const struct stream *stream);
/* Whether the peer would get all that was written even if this end stopped now. */
bool stream_delivered(struct stream *stream);

/* For handshakes: these block, up to the deadline. */
bool stream_await(struct stream *stream, int64_t deadline);
bool stream_read_all(struct stream *stream, void *to, size_t size, int64_t deadline);
bool stream_write_all(struct stream *stream, struct blob data, int64_t deadline);

/* For a cipher: the bytes that have arrived on the socket. */
size_t stream_read_raw(struct stream *stream, void *to, size_t size);
