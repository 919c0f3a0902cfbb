#include "mpi/ghost/profile.h"

#include "mpi/ghost/settings.h"
#include "mpi/library.h"

#include <inttypes.h>
#include <stdatomic.h>

enum server { BY_RANK, BY_GHOST, SERVERS };

static const char *const names[PROFILED_KINDS] = {
    "Put", "Get", "Accumulate", "Get_accumulate", "Fetch_and_op", "Compare_and_swap", "Isend", "Irecv",
};

static _Atomic int64_t counts[PROFILED_KINDS][SERVERS];

void profile_count(enum profiled kind, bool by_ghost)
{
    if (ghost_settings()->profiles)
        atomic_fetch_add_explicit(&counts[kind][by_ghost], 1, memory_order_relaxed);
}

static void reduce(MPI_Op op, int64_t results[PROFILED_KINDS][SERVERS])
{
    int64_t own[PROFILED_KINDS][SERVERS];
    for (int kind = 0; kind < PROFILED_KINDS; kind++)
        for (int server = 0; server < SERVERS; server++) own[kind][server] = counts[kind][server];
    mpi.Reduce(own, results, PROFILED_KINDS * SERVERS, MPI_INT64_T, op, 0, program_world);
}

/* Every rank takes part whatever its own setting, since the ranks' environments may differ. */
void profile_report(void)
{
    int64_t sum[PROFILED_KINDS][SERVERS], least[PROFILED_KINDS][SERVERS], most[PROFILED_KINDS][SERVERS];
    int rank, size;
    mpi.Comm_rank(program_world, &rank);
    mpi.Comm_size(program_world, &size);
    reduce(MPI_SUM, sum);
    reduce(MPI_MIN, least);
    reduce(MPI_MAX, most);
    if (rank != 0 || !ghost_settings()->profiles) return;
    profile_say("operations started per rank, over %d ranks", size);
    for (int kind = 0; kind < PROFILED_KINDS; kind++)
        for (int server = BY_GHOST; sum[kind][BY_GHOST] + sum[kind][BY_RANK] > 0 && server >= BY_RANK;
             server--)
            profile_say("%s served by %s: mean %.1f, minimum %" PRId64 ", maximum %" PRId64, names[kind],
                        server == BY_GHOST ? "ghosts" : "ranks", (double)sum[kind][server] / size,
                        least[kind][server], most[kind][server]);
}
