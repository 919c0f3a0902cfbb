/* This host's name and address, each looked up once. */
#include <yonder/bench.h>

#include "base/host.h"

#include <arpa/inet.h>
#include <limits.h>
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

static void find_address(void)
{
    struct in_addr found;
    if (host_find_address(yonder_bench_host_name(), &found))
        inet_ntop(AF_INET, &found, address, sizeof address);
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
