#include "base/host.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stddef.h>

/* Debian gives a host's own name a loopback address, which is of no use to the others. */
static bool take(const struct sockaddr *candidate, struct in_addr *address)
{
    if (!candidate || candidate->sa_family != AF_INET) return false;
    struct in_addr ip = ((const struct sockaddr_in *)(const void *)candidate)->sin_addr;
    if (ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) return false;
    *address = ip;
    return true;
}

static bool take_from_name(const char *name, struct in_addr *address)
{
    struct addrinfo *all;
    bool is_taken = false;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = AF_INET}, &all) != 0) return false;
    for (const struct addrinfo *each = all; each && !is_taken; each = each->ai_next)
        is_taken = take(each->ai_addr, address);
    freeaddrinfo(all);
    return is_taken;
}

static bool take_from_interfaces(struct in_addr *address)
{
    struct ifaddrs *all;
    bool is_taken = false;
    if (getifaddrs(&all) != 0) return false;
    for (const struct ifaddrs *each = all; each && !is_taken; each = each->ifa_next)
        is_taken = each->ifa_flags & IFF_RUNNING && take(each->ifa_addr, address);
    freeifaddrs(all);
    return is_taken;
}

bool host_find_address(const char *name, struct in_addr *address)
{
    return take_from_name(name, address) || take_from_interfaces(address);
}
