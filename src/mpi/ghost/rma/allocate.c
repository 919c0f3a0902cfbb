/* Makes and frees windows. Where ghosts cannot serve one, all its members make an ordinary window. */
#include "mpi/ghost/crew.h"
#include "mpi/ghost/disguise.h"
#include "mpi/ghost/rma/locks.h"
#include "mpi/ghost/rma/memory.h"
#include "mpi/ghost/settings.h"

#include <limits.h>
#include <stdlib.h>

/* What each member tells the others. */
struct wish {
    MPI_Aint size, unit;
    uint32_t is_async, uses_lock;
};

static struct mpi_calls next;

static void destroy(struct window *window)
{
    window_memory_free(window);
    mpi.Comm_free(&window->comm);
    free(window->ghosts);
    free(window->addresses);
    free(window->targets);
    free(window);
}

static void find_ghosts(struct window *window, const int *world_ranks)
{
    int *hosts = must_allocate((size_t)crew.node_count, sizeof *hosts);
    for (int rank = window->size - 1; rank >= 0; rank--) hosts[crew.nodes[world_ranks[rank]]] = rank;
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        target->host = hosts[crew.nodes[world_ranks[rank]]];
        target->ghosts = crew_ghosts_near(world_ranks[rank]);
        target->addresses = &window->addresses[(size_t)rank * (size_t)crew.ghost_count];
        while (target->ghosts[target->main_place] != crew.main_ghosts[world_ranks[rank]])
            target->main_place++;
        for (int place = 0; target->host == rank && place < crew.ghost_count; place++)
            window->ghosts[window->ghost_count++] = target->ghosts[place];
    }
    free(hosts);
}

/* NULL where no ghost has anything to do, or the arguments are for MPI to refuse. */
static struct window *new_window(MPI_Comm comm)
{
    int is_inter, size;
    if (comm == MPI_COMM_NULL || mpi.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter) return NULL;
    mpi.Comm_size(comm, &size);
    int *world_ranks = size > 1 ? crew_ranks_of(comm) : NULL;
    if (size > 1 && !world_ranks)
        ghost_say(VERBOSE_WARN, "ghosts do not serve a window that spans several jobs");
    if (!world_ranks) return NULL;

    struct window *window = must_allocate(1, sizeof *window);
    window->size = size;
    window->targets = must_allocate((size_t)size, sizeof *window->targets);
    window->addresses = must_allocate((size_t)size * (size_t)crew.ghost_count, sizeof *window->addresses);
    window->ghosts =
        must_allocate((size_t)crew.node_count * (size_t)crew.ghost_count, sizeof *window->ghosts);
    find_ghosts(window, world_ranks);
    free(world_ranks);
    mpi.Comm_rank(comm, &window->rank);
    /* A duplicate would run the program's attribute callbacks. */
    if (mpi.Comm_split(comm, 0, window->rank, &window->comm) != MPI_SUCCESS)
        end_job("MPI has no communicator left for a window");
    mpi.Comm_set_errhandler(window->comm, MPI_ERRORS_ARE_FATAL);
    return window;
}

/* Returns whether every member wants ghosts. */
static bool exchange_wishes(struct window *window, MPI_Aint size, MPI_Aint unit)
{
    struct wish own = {size, unit, window->hints.is_async, window->hints.epochs & USES_LOCK};
    struct wish *wishes = must_allocate((size_t)window->size, sizeof *wishes);
    mpi.Allgather(&own, sizeof own, MPI_BYTE, wishes, sizeof own, MPI_BYTE, window->comm);
    for (int rank = 0; rank < window->size; rank++) {
        const struct wish *wish = &wishes[rank];
        window->targets[rank].size = wish->size;
        window->targets[rank].unit = wish->unit;
        window->has_exclusive_locks |= wish->uses_lock;
        window->hints.is_async &=
            wish->is_async && wish->size >= 0 && wish->unit > 0 && wish->unit <= INT_MAX;
    }
    free(wishes);
    return window->hints.is_async;
}

static bool make_handle(struct window *window, MPI_Info info, struct problem *problem)
{
    const struct target *own = &window->targets[window->rank];
    mpi.Comm_set_errhandler(window->comm, MPI_ERRORS_RETURN);
    int status =
        mpi.Win_create(window->memory, own->size, (int)own->unit, info, window->comm, &window->handle);
    mpi.Comm_set_errhandler(window->comm, MPI_ERRORS_ARE_FATAL);
    if (status != MPI_SUCCESS) problem_set(problem, "MPI_Win_create fails on this group");
    return window_members_agree(window, problem);
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Open MPI 4.1's osc rdma names a file after a number that disjoint communicators share, so they must not
 * make windows on one node at the same time. Locks taken in rising order cannot deadlock. */
static bool make_handle_in_turn(struct window *window, MPI_Info info, struct problem *problem)
{
    const MPI_Aint no_memory = 0; /* so no window has this lock */
    int world_size;
    mpi.Comm_size(program_world, &world_size);
    if (window->size == world_size || !channel_is_osc_rdma()) return make_handle(window, info, problem);
    qsort(window->ghosts, (size_t)window->ghost_count, sizeof *window->ghosts, by_value);
    for (int i = 0; window->rank == 0 && i < window->ghost_count; i++)
        lock_take(window->ghosts[i], no_memory, MPI_LOCK_EXCLUSIVE);
    mpi.Barrier(window->comm);
    bool made = make_handle(window, info, problem);
    for (int i = 0; window->rank == 0 && i < window->ghost_count; i++)
        lock_release(window->ghosts[i], no_memory);
    return made;
}

static bool set_up(struct window *window, MPI_Info info)
{
    static atomic_bool has_warned;
    struct problem problem = {""};
    if (channel == MPI_WIN_NULL)
        problem_set(&problem,
                    "this MPI cannot make a dynamic window over all ranks (Open MPI's osc pt2pt can, "
                    "below MPI_THREAD_MULTIPLE)");
    else if (window_memory_make(window, &problem) && make_handle_in_turn(window, info, &problem))
        return true;
    if (window->rank == 0 && !atomic_exchange(&has_warned, true))
        log_warning("a window gets no progress from ghosts: %s", problem.text);
    return false;
}

static void describe(const struct window *window, bool is_served)
{
    char epochs[EPOCHS_TEXT_SIZE];
    ghost_say(
        VERBOSE_CONF_WIN, "window '%s' of %d ranks: async_config=%s epochs_used=%s no_local_load_store=%s",
        window->hints.name, window->size, is_served ? "on" : "off", epochs_text(window->hints.epochs, epochs),
        window->hints.no_local_load_store ? "true" : "false");
}

/* Returns whether it has made a window. */
static bool allocate_with_ghosts(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base,
                                 MPI_Win *handle)
{
    struct window *window = base && handle ? new_window(comm) : NULL;
    if (!window) return false;
    window->hints = window_hints_read(info);
    bool is_served = exchange_wishes(window, size, unit) && set_up(window, info);
    if (window->rank == 0) describe(window, is_served);
    if (!is_served) {
        destroy(window);
        return false;
    }
    disguise_as_allocated(window->handle);
    window_enlist(window);
    *(void **)base = window->memory;
    *handle = window->handle;
    return true;
}

static int win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *handle)
{
    if (allocate_with_ghosts(size, unit, info, comm, base, handle)) return MPI_SUCCESS;
    return next.Win_allocate(size, unit, info, comm, base, handle);
}

#if MPI_VERSION >= 4
static int win_allocate_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base,
                          MPI_Win *handle)
{
    if (allocate_with_ghosts(size, unit, info, comm, base, handle)) return MPI_SUCCESS;
    return next.Win_allocate_c(size, unit, info, comm, base, handle);
}
#endif

static int win_free(MPI_Win *handle)
{
    struct window *window = handle ? window_find(*handle) : NULL;
    if (!window) return next.Win_free(handle);
    if (window_awaits_closing(window))
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_free inside an epoch");
    if (window->epoch == EPOCH_FENCE) window_flush_all(window, AT_TARGET); /* both MPIs forgive that */
    mpi.Barrier(window->comm);
    window_delist(window); /* first, since another thread's new window may get the same handle */
    int status = next.Win_free(handle);
    if (status == MPI_SUCCESS)
        destroy(window);
    else
        window_enlist(window);
    return status;
}

static int win_get_info(MPI_Win handle, MPI_Info *info)
{
    const struct window *window = window_find(handle);
    int status = next.Win_get_info(handle, info);
    if (window && status == MPI_SUCCESS) window_hints_write(&window->hints, *info);
    return status;
}

static int warn_of_kind(int status, const char *maker)
{
    if (status == MPI_SUCCESS)
        ghost_say(VERBOSE_WARN, "ghosts serve windows of MPI_Win_allocate, not of %s", maker);
    return status;
}

static int win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *handle)
{
    return warn_of_kind(next.Win_create(base, size, unit, info, comm, handle), "MPI_Win_create");
}

static int win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *handle)
{
    return warn_of_kind(next.Win_create_dynamic(info, comm, handle), "MPI_Win_create_dynamic");
}

static int win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                               MPI_Win *handle)
{
    return warn_of_kind(next.Win_allocate_shared(size, unit, info, comm, base, handle),
                        "MPI_Win_allocate_shared");
}

void hook_allocation(void)
{
    next = hooks;
    hooks.Win_allocate = win_allocate;
#if MPI_VERSION >= 4
    hooks.Win_allocate_c = win_allocate_c;
#endif
    hooks.Win_free = win_free;
    hooks.Win_get_info = win_get_info;
    hooks.Win_create = win_create;
    hooks.Win_create_dynamic = win_create_dynamic;
    hooks.Win_allocate_shared = win_allocate_shared;
}
