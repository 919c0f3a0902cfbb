/* An edge-triggered epoll set of the MPI library's sockets. */
#pragma once

#include <stdint.h>

/* Call before MPI starts. */
void sockets_start(void);
int sockets_set(void);
/* What TCP has brought so far to those that are still open. */
int64_t sockets_bytes_received(void);
