/* TLS 1.3 with a pre-shared key and ECDHE, on top of a stream's buffers. */
#pragma once

#include "net/secure/key.h"
#include "net/transport/stream.h"

/* Sets OpenSSL up, and checks that the system's policy allows what we offer. `before_cleanup` runs if the
 * program has OpenSSL shut down at exit. */
bool tls_init(void (*before_cleanup)(void), struct problem *problem);

/* The kernel encrypts bulk data where it can. Messages are too small to gain from that. */
enum tls_traffic { TLS_MESSAGES, TLS_BULK };

/* Takes the first step: a caller's first flight lands in `outgoing`, and a server reads it from `incoming`.
 * A server fails here unless that flight proves a key; a caller offers the first. They must outlive
 * tls_finish. */
bool tls_start(struct stream *stream, struct keys keys, bool serving, enum tls_traffic traffic);

/* Whether a caller's first flight offers that key. This parses nothing, and proves nothing. */
bool tls_flight_names(struct blob flight, const struct key *key);

/* Completes the handshake, and makes sure that it used the key. Without a stream failure, the keys differ. */
bool tls_finish(struct stream *stream, int64_t deadline);

/* After the handshake: which of the keys the caller has proved, and a key that only the two ends know. Both
 * are zero for a stream without TLS. */
size_t tls_key_index(const struct stream *stream);
struct key tls_connection_key(const struct stream *stream);
