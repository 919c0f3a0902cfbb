/* Epochs of fences, and of post, start, complete and wait. Ghosts take no part: an origin completes its
 * operations at them, and then tells the targets. */
#include "mpi/ghost/crew.h"
#include "mpi/ghost/rma/window.h"

#include <stdlib.h>

enum {
    FENCE_ASSERTIONS = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED,
    POST_ASSERTIONS = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT,
};

static int win_fence(int assertions, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_fence(assertions, handle);
    if (assertions & ~FENCE_ASSERTIONS)
        return window_refuse(window, MPI_ERR_ASSERT, "a fence has no such assertion");
    if (window_awaits_closing(window))
        return window_refuse(window, MPI_ERR_RMA_SYNC, "a fence inside another epoch");
    int status = window_check_promise(window, USES_FENCE);
    if (status != MPI_SUCCESS) return status;
    status = window_flush_all(window, AT_TARGET);
    mpi.Barrier(
        window->comm); /* even with nothing to complete: no operation may reach a rank before its fence */
    window_sync_memory();
    window->epoch = assertions & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_AFTER_FENCE;
    return window_report(window, status);
}

/* The group's ranks in the window; or NULL, if the window lacks one. */
static int *ranks_of(const struct window *window, MPI_Group group, int *count)
{
    if (group == MPI_GROUP_NULL || mpi.Group_size(group, count) != MPI_SUCCESS) return NULL;
    return ranks_within(window->comm, group);
}

static int refuse_group(const struct window *window)
{
    return window_refuse(window, MPI_ERR_GROUP, "the group is no part of the window's");
}

static void expose_to(struct window *window, const int *origins, int count, bool announces)
{
    MPI_Request *request = window->exposure = must_allocate(2 * (size_t)count, sizeof(MPI_Request));
    window_sync_memory();
    for (int i = 0; i < count; i++) {
        mpi.Irecv(NULL, 0, MPI_BYTE, origins[i], COMPLETE_TAG, window->comm, request++);
        if (announces) mpi.Isend(NULL, 0, MPI_BYTE, origins[i], POST_TAG, window->comm, request++);
    }
    window->exposure_count = (int)(request - window->exposure);
}

static int win_post(MPI_Group group, int assertions, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_post(group, assertions, handle);
    if (assertions & ~POST_ASSERTIONS)
        return window_refuse(window, MPI_ERR_ASSERT, "a post has no such assertion");
    if (window->exposure)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "another exposure epoch is still open");
    int count, status = window_check_promise(window, USES_PSCW);
    if (status != MPI_SUCCESS) return status;
    int *origins = ranks_of(window, group, &count);
    if (!origins) return refuse_group(window);
    expose_to(window, origins, count, !(assertions & MPI_MODE_NOCHECK));
    free(origins);
    return MPI_SUCCESS;
}

static int win_start(MPI_Group group, int assertions, MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_start(group, assertions, handle);
    if (assertions & ~MPI_MODE_NOCHECK)
        return window_refuse(window, MPI_ERR_ASSERT, "a start has no such assertion");
    int status = window_check_new_epoch(window, USES_PSCW);
    if (status != MPI_SUCCESS) return status;
    window->started = ranks_of(window, group, &window->started_count);
    if (!window->started) return refuse_group(window);
    for (int i = 0; i < window->started_count; i++)
        window->targets[window->started[i]].access = assertions ? ACCESS_OPEN : ACCESS_NEEDS_POST;
    window->epoch = EPOCH_START;
    return MPI_SUCCESS;
}

static int win_complete(MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_complete(handle);
    if (window->epoch != EPOCH_START)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_complete without MPI_Win_start");
    int status = window_flush_all(window, AT_TARGET);
    MPI_Request *notices = must_allocate((size_t)window->started_count, sizeof(MPI_Request));
    for (int i = 0; i < window->started_count; i++)
        mpi.Isend(NULL, 0, MPI_BYTE, window->started[i], COMPLETE_TAG, window->comm, &notices[i]);
    for (int i = 0; i < window->started_count; i++) {
        window_gain_access(window, window->started[i]); /* an unread post would open the next epoch early */
        window_end_access(window, window->started[i]);
        mpi.Wait(&notices[i], MPI_STATUS_IGNORE);
    }
    free(notices);
    free(window->started);
    window->epoch = EPOCH_NONE;
    return window_report(window, status);
}

static void end_exposure(struct window *window)
{
    free(window->exposure);
    window->exposure = NULL;
    window_sync_memory();
}

static int win_wait(MPI_Win handle)
{
    struct window *window = window_find(handle);
    if (!window) return mpi.Win_wait(handle);
    if (!window->exposure)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_wait without MPI_Win_post");
    mpi.Waitall(window->exposure_count, window->exposure, MPI_STATUSES_IGNORE);
    end_exposure(window);
    return MPI_SUCCESS;
}

static int win_test(MPI_Win handle, int *done)
{
    struct window *window = window_find(handle);
    if (!window || !done) return mpi.Win_test(handle, done);
    if (!window->exposure)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "MPI_Win_test without MPI_Win_post");
    mpi.Testall(window->exposure_count, window->exposure, done, MPI_STATUSES_IGNORE);
    if (*done) end_exposure(window);
    return MPI_SUCCESS;
}

void hook_active_epochs(void)
{
    hooks.Win_fence = win_fence;
    hooks.Win_post = win_post;
    hooks.Win_start = win_start;
    hooks.Win_complete = win_complete;
    hooks.Win_wait = win_wait;
    hooks.Win_test = win_test;
}
