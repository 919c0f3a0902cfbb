/* This host's name and address, each looked up once. */
#include <yonder/bench.h>

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static char name[HOST_NAME_MAX + 1], address[INET_ADDRSTRLEN] = "127.0.0.1";

/* Linux calls a host "(none)" until it is given a name. */
static void find_name(void)
{
    if (gethostname(name, sizeof name) != 0 || !*name || strcmp(name, "(none)") == 0)
        memcpy(name, "localhost", sizeof "localhost");
}

/* Debian gives a host's own name a loopback address, which is of no use to the others. */
static bool take_address(const struct sockaddr *candidate)
{
    if (!candidate || candidate->sa_family != AF_INET) return false;
    struct in_addr ip = ((const struct sockaddr_in *)(const void *)candidate)->sin_addr;
    return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET &&
           inet_ntop(AF_INET, &ip, address, sizeof address);
}

static bool take_address_of_name(void)
{
    struct addrinfo *all;
    if (getaddrinfo(yonder_bench_host_name(), NULL, &(struct addrinfo){.ai_family = AF_INET}, &all) != 0)
        return false;
    const struct addrinfo *each = all;
    while (each && !take_address(each->ai_addr)) each = each->ai_next;
    bool is_taken = each;
    freeaddrinfo(all);
    return is_taken;
}

static void find_address(void)
{
    struct ifaddrs *all;
    if (take_address_of_name() || getifaddrs(&all) != 0) return;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (each->ifa_flags & IFF_RUNNING && take_address(each->ifa_addr)) break;
    freeifaddrs(all);
}

const char *yonder_bench_host_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_name);
    return name;
}

const char *yonder_bench_host_address(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_address);
    return address;
}
