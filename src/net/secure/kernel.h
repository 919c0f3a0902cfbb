/* Lets the kernel encrypt what a stream sends. Receiving stays with OpenSSL: version 3.0 offers no more for
 * TLS 1.3, and a stream reads ahead of the handshake's end. */
#pragma once

#include "net/transport/stream.h"

/* Answers the controls that SSL_OP_ENABLE_KTLS sends to a stream's BIO, and gives 0 for all others. Sets
 * `kernel_encrypts` once the kernel has taken the key; if it has not, OpenSSL goes on by itself. */
long kernel_tls_control(struct stream *stream, int command, long number, void *pointer);
