#include "mpi/ghost/demand.h"

#include "base/clock.h"
#include "mpi/doorbell.h"
#include "mpi/ghost/crew.h"
#include "mpi/segment.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/param.h>

/* The next call often follows at once, and a wake-up costs far more than it does. */
#define LINGER (100 * MICROSECOND)
#define TIME_PER_BYTE INT64_C(4) /* generous for a copy through shared memory */
#define LONGEST_DEMAND SECOND

/* Of one rank, for one ghost. */
struct demand {
    alignas(128) atomic_int calls;
    _Atomic int64_t until;
};

static struct demand *demands; /* shared; ghost by ghost, and for each rank by rank */
static int own_place;          /* among the node's ranks, or among its ghosts */

static int place_among(const int *ranks, int count, int rank)
{
    for (int place = 0; place < count; place++)
        if (ranks[place] == rank) return place;
    return -1;
}

void demand_start(void)
{
    struct problem problem = {""};
    size_t size = (size_t)crew.ghost_count * (size_t)crew.rank_count * sizeof *demands;
    demands = segment_share(crew.node, size, &problem);
    end_job_together(problem.text);
    own_place = crew.is_ghost ? place_among(crew.ghosts, crew.ghost_count, crew.rank)
                              : place_among(crew.ranks, crew.rank_count, crew.rank);
}

/* NULL for a ghost of another node. */
static struct demand *demand_for(int ghost)
{
    int place = place_among(crew.ghosts, crew.ghost_count, ghost);
    return place < 0 ? NULL : &demands[place * crew.rank_count + own_place];
}

void demand_begin(int ghost)
{
    struct demand *demand = demand_for(ghost);
    if (demand) demand->calls++;
    doorbell_ring(ghost);
}

/* Threads may overwrite one another's deadlines, which at worst lets the ghost nap early. */
static void set_deadline(struct demand *demand, int64_t until)
{
    atomic_store_explicit(&demand->until, until, memory_order_relaxed);
}

void demand_end(int ghost, MPI_Count bytes_under_way)
{
    struct demand *demand = demand_for(ghost);
    if (!demand) {
        doorbell_ring(ghost);
        return;
    }
    int64_t now = clock_now(), until = demand->until;
    until = MAX(until, now + LINGER) + MIN(bytes_under_way, LONGEST_DEMAND) * TIME_PER_BYTE;
    set_deadline(demand, MIN(until, now + LONGEST_DEMAND));
    demand->calls--;
}

void demand_settle(int ghost)
{
    struct demand *demand = demand_for(ghost);
    if (demand) set_deadline(demand, clock_now() + LINGER);
}

bool demand_exists(void)
{
    int64_t now = clock_now();
    const struct demand *own = &demands[(size_t)own_place * (size_t)crew.rank_count];
    for (int i = 0; i < crew.rank_count; i++)
        if (own[i].calls > 0 || own[i].until > now) return true;
    return false;
}
