#include "net/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static int give_up(int fd, const char *what, struct problem *problem)
{
    problem_set(problem, "cannot %s the private server: %s", what, strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

int local_listen(char name[LOCAL_NAME_SIZE], struct problem *problem)
{
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) < 0) return give_up(-1, "name", problem);
    snprintf(name, LOCAL_NAME_SIZE, "yonder-%016lx", unique);
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0)
        return give_up(fd, "start", problem);
    return fd;
}

int local_connect(const char *name, struct problem *problem)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) != 0) return give_up(fd, "reach", problem);
    errno = EPERM;
    return local_peer_is_us(fd) ? fd : give_up(fd, "trust", problem);
}

bool local_is_socket(int fd)
{
    int domain = AF_UNSPEC;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    return domain == AF_UNIX;
}

bool local_peer_is_us(int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}
