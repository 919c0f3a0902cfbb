#include "bench/ranks/team.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <yonder/bench.h>

#define FIRST_NAP (20 * MICROSECOND)
#define LONGEST_NAP (5 * MILLISECOND)

static struct host {
    char name[HOST_NAME_MAX + 1];
} * hosts;

void team_require_memory(bool is_allocated)
{
    if (is_allocated) return;
    log_error("rank %d is out of memory; choose smaller sizes", yonder_bench_rank());
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *team_allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);
    team_require_memory(memory);
    return memory;
}

void team_start(void)
{
    struct host own = {0};
    strncpy(own.name, yonder_bench_host_name(), sizeof own.name - 1);
    hosts = team_allocate((size_t)yonder_bench_size(), sizeof *hosts);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, hosts, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
}

void team_stop(void)
{
    free(hosts);
}

const char *team_host_of(int rank)
{
    return hosts[rank].name;
}

bool team_shares_host(int rank, int other)
{
    return strcmp(hosts[rank].name, hosts[other].name) == 0;
}

/* MPI's own waits spin. */
static void sleep_until_done(MPI_Request request)
{
    for (int64_t nap = FIRST_NAP;; nap = MIN(nap + nap / 4, LONGEST_NAP)) {
        int is_done;
        MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
        if (is_done) return;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
}

static void broadcast(MPI_Comm comm, void *data, size_t size, int from)
{
    MPI_Request request;
    MPI_Ibcast(data, (int)size, MPI_BYTE, from, comm, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void team_broadcast(void *data, size_t size, int from)
{
    broadcast(MPI_COMM_WORLD, data, size, from);
}

bool team_agree(MPI_Comm comm, bool is_fine, struct problem *problem)
{
    int own = INT_MAX, first_to_object;
    if (!is_fine) MPI_Comm_rank(comm, &own);
    MPI_Request request;
    MPI_Iallreduce(&own, &first_to_object, 1, MPI_INT, MPI_MIN, comm, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (first_to_object != INT_MAX) broadcast(comm, problem, sizeof *problem, first_to_object);
    return is_fine && first_to_object == INT_MAX;
}

MPI_Comm team_join(struct pair pair)
{
    MPI_Comm comm = MPI_COMM_NULL;
    if (yonder_bench_rank() != pair.first && yonder_bench_rank() != pair.second) return comm;
    MPI_Group world, both;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){pair.first, pair.second}, &both);
    MPI_Comm_create_group(MPI_COMM_WORLD, both, 0, &comm);
    MPI_Group_free(&both);
    MPI_Group_free(&world);
    return comm;
}

void team_leave(MPI_Comm *comm)
{
    if (*comm != MPI_COMM_NULL) MPI_Comm_free(comm);
}
