#include "mpi/doorbell.h"

#include "base/clock.h"
#include "base/host.h"
#include "mpi/failure.h"
#include "mpi/probe.h"
#include "mpi/segment.h"
#include "net/transport/udp/datagram.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

/* We cannot see whether a rank of another node sleeps. After a ring it looks often for about this long. */
#define REMOTE_RING_INTERVAL (300 * MICROSECOND)

/* What the ranks tell one another. */
struct door {
    struct sockaddr_in address;
    uint64_t secret;
    int32_t node, place; /* the node's first rank, and this one's place on it */
    int32_t is_open_to_other_nodes;
};

enum { AWAKE, LISTENING, RUNG };

struct sign {
    alignas(128) atomic_int state;
};

static int own_rank, fd = -1, ringable_count, *ringable;
static struct door *doors;
static struct sign *signs; /* shared, by place */
static _Atomic int64_t *last_rings;

/* Launchers know this node by its name. */
static bool find_public_address(struct in_addr *address)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name);
    return host_find_address(name, address);
}

static bool other_nodes_must_ring(bool is_leader)
{
    bool has_sockets = probe_finds_sockets(is_leader);
    if (own_rank == 0)
        log_info("between nodes, ranks are woken by %s", has_sockets ? "MPI's own sockets" : "datagrams");
    return !has_sockets;
}

static bool open_door(struct door *door, bool is_for_other_nodes, struct problem *problem)
{
    door->address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (is_for_other_nodes) door->is_open_to_other_nodes = find_public_address(&door->address.sin_addr);
    fd = udp_open(&door->address);
    bool opened = fd >= 0 && getrandom(&door->secret, sizeof door->secret, 0) > 0 &&
                  getsockname(fd, (struct sockaddr *)&door->address, &(socklen_t){sizeof door->address}) == 0;
    return opened || FAIL(problem, "cannot open a UDP port for wake-ups: %m");
}

bool doorbell_is_on_this_node(int rank)
{
    return doors[rank].node == doors[own_rank].node;
}

static bool needs_ring(int rank)
{
    return doorbell_is_on_this_node(rank) ||
           (doors[rank].is_open_to_other_nodes && doors[own_rank].is_open_to_other_nodes);
}

void doorbells_start(void)
{
    struct problem problem = {""};
    struct door own = {0};
    MPI_Comm node;
    int size, places;
    mpi.Comm_rank(MPI_COMM_WORLD, &own_rank);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    mpi.Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    mpi.Comm_rank(node, &own.place);
    mpi.Comm_size(node, &places);
    mpi.Allreduce(&own_rank, &own.node, 1, MPI_INT, MPI_MIN, node);
    signs = segment_share(node, (size_t)places * sizeof *signs, &problem);
    mpi.Comm_free(&node);
    open_door(&own, places < size && other_nodes_must_ring(own.place == 0), &problem);
    doors = must_allocate((size_t)size, sizeof *doors);
    ringable = must_allocate((size_t)size, sizeof *ringable);
    last_rings = must_allocate((size_t)size, sizeof *last_rings);
    end_job_together(problem.text);
    mpi.Allgather(&own, sizeof own, MPI_BYTE, doors, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    for (int rank = 0; rank < size; rank++)
        if (rank != own_rank && needs_ring(rank)) ringable[ringable_count++] = rank;
}

int doorbells_count(void)
{
    return ringable_count;
}

const int *doorbells_ranks(void)
{
    return ringable;
}

static bool is_time_to_ring(int rank)
{
    if (doorbell_is_on_this_node(rank)) {
        atomic_int *state = &signs[doors[rank].place].state;
        return atomic_load(state) != RUNG && atomic_exchange(state, RUNG) == LISTENING;
    }
    int64_t now = clock_now();
    if (now - last_rings[rank] < REMOTE_RING_INTERVAL) return false;
    last_rings[rank] = now;
    return true;
}

void doorbell_ring(int rank)
{
    if (needs_ring(rank) && is_time_to_ring(rank))
        udp_send(fd, &doors[rank].address, doors[rank].secret, (struct blob){0});
}

int doorbell_fd(void)
{
    return fd;
}

bool doorbell_listen(bool listening)
{
    return atomic_exchange(&signs[doors[own_rank].place].state, listening ? LISTENING : AWAKE) == RUNG;
}

bool doorbell_answer(void)
{
    static struct datagram datagram;
    bool rung = false;
    while (udp_receive(fd, &datagram)) rung |= datagram.addressee == doors[own_rank].secret;
    return rung;
}
