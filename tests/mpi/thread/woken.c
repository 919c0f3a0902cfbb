/* The engine's slow timer would hide a wake-up that is missing. So this program stands in for ppoll, and
 * takes the timer away from one sleep of rank 1's thread. Only rank 0's operation can end that sleep.
 * A ghost is another process, so a file with its host's name asks it for such a sleep. */
#include "outside.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { SLOW_TIMER_NANOSECONDS = 10 * 1000 * 1000 };

static atomic_bool wants_endless_sleep;

static bool take_wish(void)
{
    struct utsname host;
    return atomic_exchange(&wants_endless_sleep, false) || (uname(&host) == 0 && unlink(host.nodename) == 0);
}

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    bool is_slow = left.tv_sec > 0 || left.tv_nsec >= SLOW_TIMER_NANOSECONDS;
    bool is_endless = !timeout || (is_slow && take_wish());
    return (int)syscall(SYS_ppoll, fds, nfds, is_endless ? NULL : &left, ss, sizeof(long));
}

static void sleep_until_rank_0_is_done(void)
{
    for (wants_endless_sleep = true; wants_endless_sleep;) doze();
    release(0);
    stay_outside();
}

static void let_ghost_sleep_until_rank_0_is_done(void)
{
    struct utsname host;
    CHECK(uname(&host) == 0 && close(creat(host.nodename, 0600)) == 0);
    while (access(host.nodename, F_OK) == 0) doze();
    release(0);
    stay_outside();
}

static int fetch_from_rank_1(MPI_Win win)
{
    int old = 0;
    stay_outside();
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, 1, 0, MPI_SUM, win);
    MPI_Win_unlock(1, win);
    release(1);
    return old;
}

SCENARIO(ghost_by_one_sided)
{
    MPI_Win win;
    int *memory;
    MPI_Win_allocate(16 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    *memory = 5;
    MPI_Win_unlock(rank, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) let_ghost_sleep_until_rank_0_is_done();
    if (rank == 0) CHECK_EQUAL(fetch_from_rank_1(win), 5);
    MPI_Win_free(&win);
}

SCENARIO(by_one_sided)
{
    MPI_Win win;
    int *memory = series(16, 5, 0);
    MPI_Win_create(memory, 16 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (rank == 1) sleep_until_rank_0_is_done();
    if (rank == 0) CHECK_EQUAL(fetch_from_rank_1(win), 5);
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
