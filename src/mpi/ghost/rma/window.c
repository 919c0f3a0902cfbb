#include "mpi/ghost/rma/window.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/orders.h"
#include "mpi/ghost/rma/locks.h"
#include "mpi/ghost/settings.h"

#include <pthread.h>
#include <sched.h>

static struct window *windows;
static pthread_rwlock_t windows_lock = PTHREAD_RWLOCK_INITIALIZER;

struct window *window_find(MPI_Win handle)
{
    struct window *window;
    pthread_rwlock_rdlock(&windows_lock);
    HASH_FIND(hh, windows, &handle, sizeof(MPI_Win), window);
    pthread_rwlock_unlock(&windows_lock);
    return window;
}

void window_enlist(struct window *window)
{
    pthread_rwlock_wrlock(&windows_lock);
    HASH_ADD(hh, windows, handle, sizeof(MPI_Win), window);
    if (!window->hh.tbl) end_job("out of memory");
    pthread_rwlock_unlock(&windows_lock);
}

void window_delist(struct window *window)
{
    pthread_rwlock_wrlock(&windows_lock);
    HASH_DEL(windows, window);
    pthread_rwlock_unlock(&windows_lock);
}

int window_report(const struct window *window, int status)
{
    if (status != MPI_SUCCESS) mpi.Win_call_errhandler(window->handle, status);
    return status;
}

/* MPI's own last words would blame MPI_Win_call_errhandler. */
static bool errors_are_fatal(const struct window *window)
{
    MPI_Errhandler handler;
    mpi.Win_get_errhandler(window->handle, &handler);
    bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    mpi.Errhandler_free(&handler);
    return fatal;
}

int window_refuse(const struct window *window, int status, const char *reason)
{
    if (errors_are_fatal(window))
        log_error("rank %d of window '%s': %s", window->rank, window->hints.name, reason);
    else
        ghost_say(VERBOSE_ERR, "rank %d of window '%s': %s", window->rank, window->hints.name, reason);
    return window_report(window, status);
}

int window_check_promise(const struct window *window, enum epoch_kind kind)
{
    if (window->hints.epochs & kind) return MPI_SUCCESS;
    return window_refuse(window, MPI_ERR_RMA_SYNC, "epochs_used does not name this kind of epoch");
}

int window_check_new_epoch(struct window *window, enum epoch_kind kind)
{
    enum epoch epoch = window->epoch;
    if ((epoch != EPOCH_NONE && epoch != EPOCH_AFTER_FENCE) || (kind != USES_LOCK && window->lock_count > 0))
        return window_refuse(window, MPI_ERR_RMA_SYNC, "another access epoch is still open");
    return window_check_promise(window, kind);
}

void window_gain_access(struct window *window, int rank)
{
    struct target *target = &window->targets[rank];
    enum access access = target->access;
    bool is_needy = access == ACCESS_NEEDS_LOCK || access == ACCESS_NEEDS_POST;
    if (!is_needy || !atomic_compare_exchange_strong(&target->access, &access, ACCESS_CHANGING)) {
        while (target->access == ACCESS_CHANGING) sched_yield();
    } else if (access == ACCESS_NEEDS_LOCK) {
        lock_take(target->ghosts[target->main_place], target->addresses[target->main_place],
                  target->lock_type);
        target->access = ACCESS_LOCKED;
    } else {
        mpi.Recv(NULL, 0, MPI_BYTE, rank, POST_TAG, window->comm, MPI_STATUS_IGNORE);
        target->access = ACCESS_OPEN;
    }
}

void window_end_access(struct window *window, int rank)
{
    struct target *target = &window->targets[rank];
    if (target->access == ACCESS_LOCKED)
        lock_release(target->ghosts[target->main_place], target->addresses[target->main_place]);
    target->access = ACCESS_CLOSED;
}

static int flush_ghosts(const int *ghosts, int count, enum completion completion)
{
    int status = MPI_SUCCESS;
    for (int i = 0; i < count && status == MPI_SUCCESS; i++) status = channel_flush(ghosts[i], completion);
    if (completion == AT_TARGET) orders_poll_mpi(); /* an idle flush has not entered MPI */
    window_sync_memory();
    return status;
}

int window_flush(const struct window *window, int rank, enum completion completion)
{
    const struct target *target = &window->targets[rank];
    return ghost_settings()->balances ? flush_ghosts(target->ghosts, crew.ghost_count, completion)
                                      : flush_ghosts(&target->ghosts[target->main_place], 1, completion);
}

int window_flush_all(const struct window *window, enum completion completion)
{
    return flush_ghosts(window->ghosts, window->ghost_count, completion);
}
