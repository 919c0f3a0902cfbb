/* Hides the second host's connections from the engine, as if its network had no sockets. The first host sees
 * its own, so the two disagree. The second still shows a listener, and a connection that carries a little. */
#include "scenario.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool hides(void)
{
    struct utsname host;
    return uname(&host) == 0 && strcmp(host.nodename, "second") == 0;
}

static void show_idle_connection(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), caller = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && NEXT(listen)(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(NEXT(connect)(caller, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(write(NEXT(accept)(listener, (struct sockaddr *)NULL, NULL), (char[4096]){0}, 4096) > 0);
}

int listen(int fd, int n)
{
    if (hides()) show_idle_connection();
    return NEXT(listen)(fd, n);
}

int connect(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
    return hides() ? (int)syscall(SYS_connect, fd, addr, len) : NEXT(connect)(fd, addr, len);
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    return hides() ? (int)syscall(SYS_accept4, fd, addr, addr_len, flags)
                   : NEXT(accept4)(fd, addr, addr_len, flags);
}

int accept(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
    return accept4(fd, addr, addr_len, 0);
}
