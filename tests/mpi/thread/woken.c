/* The engine's slow timer would hide a wake-up that is missing. So this program stands in for ppoll, and
 * takes the timer away from one sleep of rank 1's thread. Only rank 0's operation can end that sleep. */
#include "outside.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SLOW_TIMER_NANOSECONDS = 10 * 1000 * 1000 };

static atomic_bool wants_endless_sleep;

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    bool is_slow = left.tv_sec > 0 || left.tv_nsec >= SLOW_TIMER_NANOSECONDS;
    bool is_endless = !timeout || (is_slow && atomic_exchange(&wants_endless_sleep, false));
    return (int)syscall(SYS_ppoll, fds, nfds, is_endless ? NULL : &left, ss, sizeof(long));
}

static void sleep_until_rank_0_is_done(void)
{
    for (wants_endless_sleep = true; wants_endless_sleep;) doze();
    release(0);
    stay_outside();
}

SCENARIO(by_one_sided)
{
    MPI_Win win;
    int *memory = series(16, 5, 0), old = 0;
    MPI_Win_create(memory, 16 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (rank == 1) {
        sleep_until_rank_0_is_done();
    } else {
        stay_outside();
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, 1, 0, MPI_SUM, win);
        MPI_Win_unlock(1, win);
        CHECK_EQUAL(old, 5);
        release(1);
    }
    MPI_Win_free(&win);
    free(memory);
}

SCENARIO(by_message)
{
    MPI_Request request;
    int *values = series(LARGE, rank, 0);
    if (rank == 1) {
        MPI_Irecv(values, LARGE, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        sleep_until_rank_0_is_done();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        stay_outside();
        MPI_Send(values, LARGE, MPI_INT, 1, 0, MPI_COMM_WORLD);
        release(1);
    }
    CHECK_EQUAL(values[LARGE - 1], 0);
    free(values);
}

SCENARIO(by_collective)
{
    MPI_Request request;
    int *values = series(LARGE, 1, 0);
    if (rank == 0) stay_outside();
    MPI_Iallreduce(MPI_IN_PLACE, values, LARGE, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank == 1) sleep_until_rank_0_is_done();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) release(1);
    CHECK_EQUAL(values[LARGE - 1], 2);
    free(values);
}
