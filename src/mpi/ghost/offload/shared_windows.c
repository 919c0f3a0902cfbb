/* MPI shares a window's memory only among its members. So the memory is a segment of ours, and the window is
 * created over that. */
#include "mpi/ghost/offload/shared_windows.h"

#include "base/containers.h"
#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/disguise.h"
#include "mpi/ghost/loans.h"
#include "mpi/ghost/offload/chain.h"
#include "mpi/ghost/offload/channels.h"
#include "mpi/ghost/orders.h"
#include "mpi/ghost/rma/locks.h"
#include "mpi/ghost/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

struct part {
    MPI_Aint size, unit, offset;
};

struct shared_window {
    MPI_Win win;
    char *memory;
    MPI_Aint in_ghost;
    size_t size;
    struct shared_window *prev, *next;
    int part_count;
    struct part parts[]; /* by rank */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_window *windows;

void *address_in_ghost(const void *buffer, size_t size)
{
    HOLDING(&lock);
    for (const struct shared_window *window = windows; window; window = window->next) {
        const size_t offset = (uintptr_t)buffer - (uintptr_t)window->memory;
        if (offset < window->size && size <= window->size - offset)
            return (void *)(window->in_ghost + (MPI_Aint)offset);
    }
    return NULL;
}

static void list(struct shared_window *window)
{
    HOLDING(&lock);
    DL_APPEND(windows, window);
}

static struct shared_window *find(MPI_Win win, bool unlists)
{
    HOLDING(&lock);
    struct shared_window *window;
    DL_SEARCH_SCALAR(windows, window, win, win);
    if (window && unlists) DL_DELETE(windows, window);
    return window;
}

static void destroy(struct shared_window *window)
{
    if (window->in_ghost) loan_end(crew.main_ghosts[crew.rank], window->in_ghost, window->size);
    if (window->memory) munmap(window->memory, window->size);
    free(window);
}

static bool holds_for_all(bool condition, MPI_Comm comm)
{
    mpi.Allreduce(MPI_IN_PLACE, &condition, 1, MPI_C_BOOL, MPI_LAND, comm);
    return condition;
}

/* Returns whether the arguments are good, and ask for any memory. */
static bool lay_out(struct shared_window *window, struct part own, MPI_Comm comm)
{
    mpi.Allgather(&own, sizeof own, MPI_BYTE, window->parts, sizeof own, MPI_BYTE, comm);
    MPI_Aint end = 0;
    for (struct part *part = window->parts; part < window->parts + window->part_count; part++) {
        part->offset = end;
        if (part->size < 0 || part->unit <= 0 || part->unit > INT_MAX) return false;
        if (__builtin_add_overflow(end, part->size, &end)) return false;
    }
    window->size = (size_t)end;
    return end > 0;
}

static bool share(struct shared_window *window, int rank, MPI_Comm comm, struct problem *problem)
{
    char name[SEGMENT_NAME_SIZE] = "";
    if (rank == 0) window->memory = segment_make(window->size, name, problem);
    mpi.Bcast(name, sizeof name, MPI_CHAR, 0, comm);
    if (rank != 0) window->memory = segment_attach(name, window->size, problem);
    if (window->memory)
        window->in_ghost = loan_make(crew.main_ghosts[crew.rank], name, window->size, problem);
    const bool is_shared = holds_for_all(window->in_ghost, comm);
    if (rank == 0 && window->memory) segment_forget_name(name);
    return is_shared;
}

/* Some of Open MPI's configurations can allocate a window but not create one. */
static bool expose(struct shared_window *window, int rank, MPI_Info info, MPI_Comm comm,
                   struct problem *problem)
{
    const struct part *own = &window->parts[rank];
    MPI_Comm quiet;
    mpi.Comm_split(comm, 0, rank, &quiet);
    mpi.Comm_set_errhandler(quiet, MPI_ERRORS_RETURN);
    /* Groups of one node take turns, for Open MPI's osc rdma; see make_handle_in_turn. */
    if (rank == 0) lock_take(crew.ghosts[0], 0, MPI_LOCK_EXCLUSIVE);
    mpi.Barrier(quiet);
    int error =
        mpi.Win_create(window->memory + own->offset, own->size, (int)own->unit, info, quiet, &window->win);
    if (rank == 0) lock_release(crew.ghosts[0], 0);
    mpi.Comm_free(&quiet);
    return error == MPI_SUCCESS || FAIL(problem, "MPI_Win_create has failed");
}

/* If this fails it does so on all ranks, and they fall back on MPI's own window. */
static bool allocate_registered(struct part own, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win)
{
    struct problem problem = {""};
    int rank, size;
    if (!comm_registers_memory(comm) || !base || !win) return false;
    mpi.Comm_rank(comm, &rank);
    mpi.Comm_size(comm, &size);
    struct shared_window *window = must_allocate(1, sizeof *window + (size_t)size * sizeof *window->parts);
    window->part_count = size;
    if (!lay_out(window, own, comm) || !share(window, rank, comm, &problem) ||
        !expose(window, rank, info, comm, &problem)) {
        if (*problem.text) log_warning("ghosts will not move messages in a shared window: %s", problem.text);
        destroy(window);
        return false;
    }
    disguise_as_shared(window->win);
    list(window);
    *(void **)base = window->memory + window->parts[rank].offset;
    *win = window->win;
    return true;
}

static int allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win)
{
    if (allocate_registered((struct part){.size = size, .unit = unit}, info, comm, base, win))
        return MPI_SUCCESS;
    return before_offload.Win_allocate_shared(size, unit, info, comm, base, win);
}

static int describe_part(const struct shared_window *window, int rank, MPI_Aint *size, MPI_Aint *unit,
                         void *base)
{
    if (rank == MPI_PROC_NULL)
        for (rank = 0; window->parts[rank].size == 0;) rank++;
    if (rank < 0 || rank >= window->part_count) {
        hooks.Win_call_errhandler(window->win, MPI_ERR_RANK);
        return MPI_ERR_RANK;
    }
    *size = window->parts[rank].size;
    *unit = window->parts[rank].unit;
    *(void **)base = window->memory + window->parts[rank].offset;
    return MPI_SUCCESS;
}

static int query(MPI_Win win, int rank, MPI_Aint *size, int *unit, void *base)
{
    const struct shared_window *window = find(win, false);
    if (!window || !size || !unit || !base)
        return before_offload.Win_shared_query(win, rank, size, unit, base);
    MPI_Aint wide_unit;
    int error = describe_part(window, rank, size, &wide_unit, base);
    if (error == MPI_SUCCESS) *unit = (int)wide_unit;
    return error;
}

#if MPI_VERSION >= 4
static int allocate_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win)
{
    if (allocate_registered((struct part){.size = size, .unit = unit}, info, comm, base, win))
        return MPI_SUCCESS;
    return before_offload.Win_allocate_shared_c(size, unit, info, comm, base, win);
}

static int query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *unit, void *base)
{
    const struct shared_window *window = find(win, false);
    if (!window || !size || !unit || !base)
        return before_offload.Win_shared_query_c(win, rank, size, unit, base);
    return describe_part(window, rank, size, unit, base);
}
#endif

/* Off the list first: once the handle is free, another thread may get it for a new window. */
static int free_window(MPI_Win *win)
{
    struct shared_window *window = win ? find(*win, true) : NULL;
    int error = before_offload.Win_free(win);
    if (window) (error == MPI_SUCCESS ? destroy : list)(window);
    return error;
}

/* A program may poll its memory with this, and a put to a created window needs the target's progress. */
static int sync_window(MPI_Win win)
{
    if (find(win, false)) orders_poll_mpi();
    return before_offload.Win_sync(win);
}

void hook_shared_windows(void)
{
    hooks.Win_sync = sync_window;
    hooks.Win_allocate_shared = allocate;
    hooks.Win_shared_query = query;
    hooks.Win_free = free_window;
#if MPI_VERSION >= 4
    hooks.Win_allocate_shared_c = allocate_c;
    hooks.Win_shared_query_c = query_c;
#endif
}
