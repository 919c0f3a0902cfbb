/* TCP sockets, over IPv4 and IPv6. All of them are non-blocking and closed on exec. */
#pragma once

#include "net/address.h"

/* These return -1 with a problem. */
int tcp_connect(const struct address *address, int64_t deadline, struct problem *problem);
int tcp_listen(const struct address *address, struct problem *problem);

/* Sets an accepted socket up like a connected one. */
void tcp_tune(int fd);

/* Whether it is a name, not an address, and stands for nothing that another machine could reach. */
bool tcp_name_is_only_loopback(const char *host);

/* The numeric address of this end, or of the other. */
bool tcp_own_address(int fd, struct address *address);
bool tcp_peer_address(int fd, struct address *address);
