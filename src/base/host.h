/* How other machines reach this one. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* The IPv4 address of this host's `name`, or else that of a running interface; never a loopback one. Without
 * any it fails, and leaves `address`. */
bool host_find_address(const char *name, struct in_addr *address);
