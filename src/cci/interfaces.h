/* This machine's network interfaces that have an IPv4 address. */
#pragma once

#include <cci.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdbool.h>

/* These search a list from getifaddrs, and give NULL if it has no such entry. */
const struct ifaddrs *interface_named(const struct ifaddrs *all, const char *name);
const struct ifaddrs *interface_with(const struct ifaddrs *all, struct in_addr address);

struct in_addr interface_address(const struct ifaddrs *interface);
bool interface_is_loopback(const struct ifaddrs *interface);

/* Sets the device's state, and its rate and PCI address where they are known. Returns the MTU. */
unsigned interface_describe(const struct ifaddrs *interface, struct cci_device *device);
