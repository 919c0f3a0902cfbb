/* Epochs of MPI_Win_lock and MPI_Win_lock_all, and the flushes inside them. */
#include "mpi/ghost/rma/window.h"
#include "mpi/ghost/settings.h"

/* A lock waits for the first operation that needs it. Loads and stores give no such sign. */
static bool is_locked_at_once(const struct window *window, int rank)
{
    return rank == window->rank ? !window->hints.no_local_load_store : ghost_settings()->forces_locks;
}

static void open_access(struct window *window, int rank, int type, int assertions)
{
    bool may_conflict = window->has_exclusive_locks && !(assertions & MPI_MODE_NOCHECK);
    window->targets[rank].lock_type = type;
    window->targets[rank].access = may_conflict ? ACCESS_NEEDS_LOCK : ACCESS_OPEN;
    if (is_locked_at_once(window, rank)) window_gain_access(window, rank);
}

/* The target that this thread has locked last, until it unlocks that. */
static _Thread_local struct {
    struct window *window;
    int rank;
} latest;

/* Programs avoid deadlock by locking in one order, so a lock that still waits is taken before the next. */
static void keep_lock_order(struct window *window, int rank)
{
    if (latest.window == window && latest.rank < window->size) window_gain_access(window, latest.rank);
    latest.window = window;
    latest.rank = rank;
}

static int check_lock(struct window *window, int assertions, enum epoch_kind kind)
{
    if (assertions & ~MPI_MODE_NOCHECK)
        return window_refuse(window, MPI_ERR_ASSERT, "a lock has no such assertion");
    return window_check_new_epoch(window, kind);
}

static int win_lock(int type, int rank, int assertions, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_lock(type, rank, assertions, handle);
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        return window_refuse(window, MPI_ERR_LOCKTYPE, "a lock is either shared or exclusive");
    if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
    if (!window_has_rank(window, rank)) return window_refuse(window, MPI_ERR_RANK, "no such rank to lock");
    int status = check_lock(window, assertions, USES_LOCK);
    if (status != MPI_SUCCESS) return status;
    if (window->targets[rank].access != ACCESS_CLOSED)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "this rank has locked that target already");
    window->epoch = EPOCH_NONE;
    window->lock_count++;
    keep_lock_order(window, rank);
    open_access(window, rank, type, assertions);
    window_sync_memory();
    return MPI_SUCCESS;
}

/* A shared lock on each target, so that it excludes, and is excluded by, exclusive ones. */
static int win_lock_all(int assertions, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_lock_all(assertions, handle);
    int status = check_lock(window, assertions, USES_LOCK_ALL);
    if (status != MPI_SUCCESS) return status;
    window->epoch = EPOCH_LOCK_ALL;
    for (int rank = 0; rank < window->size; rank++) open_access(window, rank, MPI_LOCK_SHARED, assertions);
    window_sync_memory();
    return MPI_SUCCESS;
}

static int check_locked(const struct window *window, int rank)
{
    if (!window_has_rank(window, rank)) return window_refuse(window, MPI_ERR_RANK, "no such target rank");
    if (window->targets[rank].access == ACCESS_CLOSED || window->epoch == EPOCH_START)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "this rank has not locked that target");
    return MPI_SUCCESS;
}

static int win_unlock(int rank, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_unlock(rank, handle);
    if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
    if (window->epoch == EPOCH_LOCK_ALL)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_unlock after MPI_Win_lock_all");
    int status = check_locked(window, rank);
    if (status != MPI_SUCCESS) return status;
    if (latest.window == window && latest.rank == rank) latest.window = NULL;
    status = window_flush(window, rank, AT_TARGET);
    window_end_access(window, rank);
    window->lock_count--;
    return window_report(window, status);
}

static int win_unlock_all(MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_unlock_all(handle);
    if (window->epoch != EPOCH_LOCK_ALL)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_unlock_all without MPI_Win_lock_all");
    int status = window_flush_all(window, AT_TARGET);
    for (int rank = 0; rank < window->size; rank++) window_end_access(window, rank);
    window->epoch = EPOCH_NONE;
    return window_report(window, status);
}

static int flush(struct window *window, int rank, enum completion completion)
{
    if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
    int status = check_locked(window, rank);
    if (status != MPI_SUCCESS) return status;
    if (completion == AT_TARGET) window_gain_access(window, rank); /* programs flush to be sure of a lock */
    return window_report(window, window_flush(window, rank, completion));
}

static int flush_all(const struct window *window, enum completion completion)
{
    if (window->epoch != EPOCH_LOCK_ALL && window->lock_count == 0)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "a flush without a lock");
    return window_report(window, window_flush_all(window, completion));
}

static int win_flush(int rank, MPI_Win handle)
{
    struct window *window = window_find(handle);
    return window ? flush(window, rank, AT_TARGET) : mpi.Win_flush(rank, handle);
}

static int win_flush_local(int rank, MPI_Win handle)
{
    struct window *window = window_find(handle);
    return window ? flush(window, rank, AT_ORIGIN) : mpi.Win_flush_local(rank, handle);
}

static int win_flush_all(MPI_Win handle)
{
    const struct window *window = window_find(handle);
    return window ? flush_all(window, AT_TARGET) : mpi.Win_flush_all(handle);
}

static int win_flush_local_all(MPI_Win handle)
{
    const struct window *window = window_find(handle);
    return window ? flush_all(window, AT_ORIGIN) : mpi.Win_flush_local_all(handle);
}

static int win_sync(MPI_Win handle)
{
    const struct window *window = window_find(handle);
    if (!window) return mpi.Win_sync(handle);
    window_sync_memory();
    return window_report(window, mpi.Win_sync(channel)); /* for the progress that some MPIs make there */
}

void hook_passive_epochs(void)
{
    hooks.Win_lock = win_lock;
    hooks.Win_lock_all = win_lock_all;
    hooks.Win_unlock = win_unlock;
    hooks.Win_unlock_all = win_unlock_all;
    hooks.Win_flush = win_flush;
    hooks.Win_flush_local = win_flush_local;
    hooks.Win_flush_all = win_flush_all;
    hooks.Win_flush_local_all = win_flush_local_all;
    hooks.Win_sync = win_sync;
}
