#include "mpi/ghost/offload/queue.h"

#include "base/clock.h"
#include "base/thread.h"
#include "mpi/doorbell.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/settings.h"
#include "mpi/segment.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { LONG_TRANSFER_SIZE = 256 << 10 };

struct queue {
    alignas(128) _Atomic uint64_t written;
    atomic_int ringers; /* the rank's threads that are waking the ghost */
    alignas(128) _Atomic uint64_t read;
    alignas(128) struct command cells[];
};

/* What a rank tells its ghost at the start. */
struct introduction {
    char name[SEGMENT_NAME_SIZE];
    size_t cells;
};

/* A rank has one; a ghost has those of its ranks. */
static struct mapping {
    struct queue *queue;
    size_t cells;
} * mappings;
static int mapping_count;

static size_t queue_size(size_t cells)
{
    return sizeof(struct queue) + cells * sizeof(struct command);
}

static void make_queue(struct problem *problem)
{
    const int ghost = crew.main_ghosts[crew.rank];
    struct introduction own = {.cells = (size_t)MAX(ghost_settings()->queue_cells, 1)};
    struct queue *queue = segment_make(queue_size(own.cells), own.name, problem);
    mappings[mapping_count++] = (struct mapping){queue, own.cells};
    mpi.Send(&own, sizeof own, MPI_BYTE, ghost, OFFER_TAG, offload_world);
    mpi.Recv(NULL, 0, MPI_BYTE, ghost, OFFER_TAG, offload_world, MPI_STATUS_IGNORE);
    if (queue) segment_forget_name(own.name);
}

static void attach_queue(int rank, struct problem *problem)
{
    struct introduction other;
    mpi.Recv(&other, sizeof other, MPI_BYTE, rank, OFFER_TAG, offload_world, MPI_STATUS_IGNORE);
    struct queue *queue = segment_attach(other.name, queue_size(other.cells), problem);
    mappings[mapping_count++] = (struct mapping){queue, other.cells};
    mpi.Send(NULL, 0, MPI_BYTE, rank, OFFER_TAG, offload_world);
}

void queues_start(void)
{
    struct problem own = {""}, attaching = {""};
    mappings = must_allocate((size_t)crew.rank_count, sizeof *mappings);
    if (!crew.is_ghost) make_queue(&own);
    for (int i = 0; i < crew.rank_count; i++)
        if (crew.main_ghosts[crew.ranks[i]] == crew.rank) attach_queue(crew.ranks[i], &attaching);
    end_job_together(own.text); /* first, since it would be the cause of the other */
    end_job_together(attaching.text);
}

void queues_stop(void)
{
    for (int i = 0; i < mapping_count; i++) munmap(mappings[i].queue, queue_size(mappings[i].cells));
    free(mappings);
}

static bool try_to_put(const struct command *command)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HOLDING(&lock);
    struct queue *queue = mappings->queue;
    if (queue->written - queue->read == mappings->cells) return false;
    queue->cells[queue->written % mappings->cells] = *command;
    queue->written++;
    return true;
}

void queue_put(const struct command *command)
{
    const int ghost = crew.main_ghosts[crew.rank];
    while (!try_to_put(command)) {
        doorbell_ring(ghost);
        /* The ghost may be in a call that needs this rank's progress. */
        mpi.Iprobe(ghost, OFFER_TAG, offload_world, &(int){0}, MPI_STATUS_IGNORE);
        sched_yield();
    }
    mappings->queue->ringers++;
    doorbell_ring(ghost);
    mappings->queue->ringers--;
}

/* A ghost that wakes often takes the core of the rank that has rung. That rank would then sit in its
 * MPI_Isend for the very transfer that it wants to overlap. */
static void let_ringer_leave(const struct queue *queue, const struct command *command)
{
    const struct timespec moment = clock_timespec(50 * MICROSECOND);
    if (queue->ringers && command->address && command->size >= LONG_TRANSFER_SIZE) nanosleep(&moment, NULL);
}

bool queues_drain(void (*obey)(const struct command *))
{
    bool found = false;
    for (int i = 0; i < mapping_count; i++) {
        struct queue *queue = mappings[i].queue;
        for (const uint64_t end = queue->written; queue->read != end; queue->read++) {
            const struct command *command = &queue->cells[queue->read % mappings[i].cells];
            let_ringer_leave(queue, command);
            obey(command);
            found = true;
        }
    }
    return found;
}
