#include "relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_ENDS = 64 };

/* Each even end leads to a client, and the next one to the server. The listener comes last. */
static struct pollfd ends[MAX_ENDS + 1];
static int server_port;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct damage {
    enum { NONE, FLIP, BLOT, DONE } state;
    enum direction direction;
    long offset;
    uint8_t mask;
} damage;

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int bound_socket(int *port)
{
    struct sockaddr_in address = loopback(0);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

int connected_socket(int type, int port)
{
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static struct damage replace_damage(struct damage next)
{
    pthread_mutex_lock(&lock);
    struct damage last = damage;
    damage = next;
    pthread_mutex_unlock(&lock);
    return last;
}

void relay_flip(enum direction direction, long offset, uint8_t mask)
{
    replace_damage((struct damage){FLIP, direction, offset, mask});
}

void relay_blot(enum direction direction)
{
    replace_damage((struct damage){.state = BLOT, .direction = direction});
}

bool relay_has_struck(void)
{
    return replace_damage((struct damage){.state = NONE}).state == DONE;
}

/* Returns whether the direction is to end. */
static bool do_damage(enum direction direction, uint8_t *bytes, long size)
{
    pthread_mutex_lock(&lock);
    bool blots = damage.direction == direction && damage.state == BLOT;
    bool flips = damage.direction == direction && damage.state == FLIP && (damage.offset -= size) < 0;
    if (blots) memset(bytes, 0xff, size);
    if (flips) bytes[size + damage.offset] ^= damage.mask;
    if (blots || flips) damage.state = DONE;
    pthread_mutex_unlock(&lock);
    return flips;
}

static void close_both(size_t end)
{
    close(ends[end].fd);
    close(ends[end ^ 1].fd);
    ends[end] = ends[end ^ 1] = (struct pollfd){.fd = -1};
}

static void forward(size_t from)
{
    uint8_t bytes[16384];
    int to = ends[from ^ 1].fd;
    ssize_t size = read(ends[from].fd, bytes, sizeof bytes);
    bool is_last = size > 0 && do_damage(from % 2 ? TO_CLIENT : TO_SERVER, bytes, size);
    if (size <= 0 || send(to, bytes, size, MSG_NOSIGNAL) != size)
        close_both(from);
    else if (is_last)
        shutdown(to, SHUT_WR);
}

static void admit(void)
{
    size_t end = 0;
    while (ends[end].fd >= 0) CHECK((end += 2) < MAX_ENDS);
    int fds[] = {accept4(ends[MAX_ENDS].fd, NULL, NULL, SOCK_CLOEXEC),
                 connected_socket(SOCK_STREAM, server_port)};
    for (size_t i = 0; i < COUNT(fds); i++) {
        CHECK(setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
        ends[end + i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    }
}

static void run_relay(void *unused)
{
    (void)unused;
    while (!stopping) {
        if (poll(ends, COUNT(ends), 5) <= 0) continue;
        for (size_t end = 0; end < MAX_ENDS; end++)
            if (ends[end].revents) forward(end);
        if (ends[MAX_ENDS].revents) admit();
    }
    for (size_t end = 0; end < COUNT(ends); end++)
        if (ends[end].fd >= 0) close(ends[end].fd);
}

const char *start_relay(void)
{
    require(on("sock") || on("tcp"), "a transport whose messages travel over its own TCP port");
    int port;
    for (size_t end = 0; end < MAX_ENDS; end++) ends[end] = (struct pollfd){.fd = -1};
    ends[MAX_ENDS] = (struct pollfd){.fd = bound_socket(&port), .events = POLLIN};
    CHECK(listen(ends[MAX_ENDS].fd, MAX_ENDS) == 0);
    server_port = port_of(server.uri);
    relay_has_struck();
    start_thread(run_relay, NULL);
    return uri_of_port(port);
}
