/* An edge-triggered epoll set of the MPI library's sockets. */
#pragma once

/* Call before MPI starts. */
void sockets_start(void);
int sockets_set(void);
