/* delay-line DEVICE DEVICE MICROSECONDS: makes two TUN devices, and passes each packet from one to the other
 * after that time, until its input ends. It does netem's job, since not every kernel has netem. */
#include "base/clock.h"
#include "bench/opencl/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_PACKETS = 1024, LARGEST_PACKET = 66 << 10 };

struct packet {
    int64_t due;
    size_t size;
    char bytes[LARGEST_PACKET];
};

struct direction {
    int from, to;
    size_t taken, delivered;
    struct packet ring[MOST_PACKETS];
};

/* With the offloads of a network card, a packet carries up to 64 KiB, and the line needs little CPU. */
static int open_device(const char *name)
{
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (fd < 0 || ioctl(fd, TUNSETIFF, &request) || ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4))
        die("cannot make the TUN device %s: %s", name, strerror(errno));
    return fd;
}

static bool has_room(const struct direction *direction)
{
    return direction->taken - direction->delivered < MOST_PACKETS;
}

static void take(struct direction *direction, int64_t delay)
{
    for (; has_room(direction); direction->taken++) {
        struct packet *packet = &direction->ring[direction->taken % MOST_PACKETS];
        ssize_t size = read(direction->from, packet->bytes, sizeof packet->bytes);
        if (size <= 0) return;
        packet->size = (size_t)size;
        packet->due = clock_now() + delay;
    }
}

/* Returns when the next packet is due. */
static int64_t deliver(struct direction *direction)
{
    for (; direction->delivered < direction->taken; direction->delivered++) {
        const struct packet *packet = &direction->ring[direction->delivered % MOST_PACKETS];
        if (packet->due > clock_now()) return packet->due;
        /* A device that is down refuses it. */
        if (write(direction->to, packet->bytes, packet->size) < 0 && errno != EIO)
            die("cannot pass a packet on: %s", strerror(errno));
    }
    return NEVER;
}

static void carry(struct direction directions[2], int64_t delay)
{
    struct pollfd fds[] = {{.fd = directions[0].from}, {.fd = directions[1].from}, {STDIN_FILENO, POLLIN, 0}};
    while (!fds[2].revents) {
        int64_t due = NEVER;
        for (int i = 0; i < 2; i++) {
            if (fds[i].revents) take(&directions[i], delay);
            int64_t next = deliver(&directions[i]);
            due = MIN(due, next);
            fds[i].events = has_room(&directions[i]) ? POLLIN : 0;
        }
        int64_t left = due - clock_now();
        struct timespec timeout = clock_timespec(MAX(left, 0));
        ppoll(fds, COUNT(fds), due == NEVER ? NULL : &timeout, NULL);
    }
}

int main(int count, char **arguments)
{
    static struct direction directions[2];
    REQUIRE(count == 4, "usage: delay-line DEVICE DEVICE MICROSECONDS");
    /* A wire does not wait for a core while kernels run on all of them. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        die("cannot get real-time priority: %s", strerror(errno));
    directions[0].from = directions[1].to = open_device(arguments[1]);
    directions[1].from = directions[0].to = open_device(arguments[2]);
    puts("ready");
    fflush(stdout);
    carry(directions, strtol(arguments[3], NULL, 10) * MICROSECOND);
    return 0;
}
