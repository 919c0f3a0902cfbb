/* This asks through a socket, because /sys may show another network namespace. */
#include "cci/interfaces.h"

#include <net/if.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_MTU = 1500 };

static bool is_ipv4(const struct ifaddrs *interface)
{
    return interface->ifa_addr && interface->ifa_addr->sa_family == AF_INET;
}

static struct in_addr ipv4_in(const struct sockaddr *address)
{
    return ((const struct sockaddr_in *)(const void *)address)->sin_addr;
}

struct in_addr interface_address(const struct ifaddrs *interface)
{
    return ipv4_in(interface->ifa_addr);
}

bool interface_is_loopback(const struct ifaddrs *interface)
{
    return interface->ifa_flags & IFF_LOOPBACK;
}

const struct ifaddrs *interface_named(const struct ifaddrs *all, const char *name)
{
    while (all && !(is_ipv4(all) && strcmp(all->ifa_name, name) == 0)) all = all->ifa_next;
    return all;
}

/* Loopback has every address of its subnet. */
static bool has_address(const struct ifaddrs *interface, struct in_addr address)
{
    in_addr_t mask = interface_is_loopback(interface) ? ipv4_in(interface->ifa_netmask).s_addr : ~0U;
    return ((interface_address(interface).s_addr ^ address.s_addr) & mask) == 0;
}

const struct ifaddrs *interface_with(const struct ifaddrs *all, struct in_addr address)
{
    while (all && !(is_ipv4(all) && has_address(all, address))) all = all->ifa_next;
    return all;
}

static uint64_t read_rate(int fd, struct ifreq request)
{
    struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
    request.ifr_data = (char *)&link;
    if (ioctl(fd, SIOCETHTOOL, &request) < 0) return 0;
    uint32_t megabits = (uint32_t)link.speed_hi << 16 | link.speed;
    return megabits == (uint32_t)SPEED_UNKNOWN ? 0 : megabits * UINT64_C(1000000);
}

static void read_pci_address(int fd, struct ifreq request, struct cci_device *device)
{
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    request.ifr_data = (char *)&driver;
    if (ioctl(fd, SIOCETHTOOL, &request) < 0) return;
    /* Other buses have names of other shapes. */
    static const char after_part[] = "::.";
    uint32_t parts[4];
    char *next = driver.bus_info;
    for (size_t i = 0; i < 4; i++) {
        parts[i] = (uint32_t)strtoul(next, &next, 16);
        if (*next++ != after_part[i]) return;
    }
    memcpy(&device->pci, parts, sizeof parts);
}

unsigned interface_describe(const struct ifaddrs *interface, struct cci_device *device)
{
    device->up = (interface->ifa_flags & IFF_UP) && (interface->ifa_flags & IFF_RUNNING);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return USUAL_MTU;
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface->ifa_name);
    device->rate = read_rate(fd, request);
    read_pci_address(fd, request, device);
    unsigned mtu = ioctl(fd, SIOCGIFMTU, &request) == 0 ? (unsigned)request.ifr_mtu : USUAL_MTU;
    close(fd);
    return mtu;
}
