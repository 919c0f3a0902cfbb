/* Finds the MPI library's sockets, which it makes as it first talks to each peer and on threads of its own,
 * by standing in for the calls that make them. */
#include "mpi/sockets.h"

#include "base/settings.h"
#include "mpi/turn.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_int set = -1, highest_fd = -1;
static pid_t process;

void sockets_start(void)
{
    process = getpid();
    set = epoll_create1(EPOLL_CLOEXEC);
}

int sockets_set(void)
{
    return set;
}

static bool put_in_set(int operation, int fd)
{
    return epoll_ctl(set, operation, fd, &(struct epoll_event){EPOLLIN | EPOLLOUT | EPOLLET, {.fd = fd}}) ==
           0;
}

static void watch(int fd)
{
    put_in_set(EPOLL_CTL_ADD, fd);
    for (int highest = highest_fd;
         fd > highest && !atomic_compare_exchange_weak(&highest_fd, &highest, fd);) {
    }
}

/* The set knows its members, and forgets those that are closed. Only a member can be changed. */
int64_t sockets_bytes_received(void)
{
    int64_t sum = 0;
    for (int fd = 0; fd <= highest_fd; fd++) {
        struct tcp_info info = {0};
        if (put_in_set(EPOLL_CTL_MOD, fd) &&
            getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            sum += (int64_t)info.tcpi_bytes_received;
    }
    return sum;
}

/* A socket of the program's own would cost a needless poll at each of its messages, and no more. */
static int watched(int fd, int result)
{
    int error = errno, domain = AF_UNSPEC;
    bool is_the_programs = !turn_is_wanted() && gettid() == process;
    if (set >= 0 && fd >= 0 && !is_the_programs && getpid() == process &&
        shortcut_enabled(SHORTCUT_SOCKETS) &&
        getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0 &&
        (domain == AF_INET || domain == AF_INET6))
        watch(fd);
    errno = error;
    return result;
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

int connect(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
    return watched(fd, NEXT(connect)(fd, addr, len));
}

int listen(int fd, int n)
{
    return watched(fd, NEXT(listen)(fd, n));
}

int accept(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
    int accepted = NEXT(accept)(fd, addr, addr_len);
    return watched(accepted, accepted);
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    int accepted = NEXT(accept4)(fd, addr, addr_len, flags);
    return watched(accepted, accepted);
}
