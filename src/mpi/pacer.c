/* MPI does not say whether a poll has done anything, but one that has takes longer. A wake-up says that
 * something has started, and a protocol may have further rounds that wake nobody. So sleeps start short and
 * double, up to a slow timer for traffic that we cannot see at all. */
#include "mpi/pacer.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "mpi/doorbell.h"
#include "mpi/library.h"
#include "mpi/sockets.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAP_AFTER_RING (50 * MICROSECOND)
#define NAP_AFTER_SOCKET MILLISECOND /* the next round will stir the socket again */
#define LONGEST_NAP (20 * MILLISECOND)
/* What a poll must take, beyond four idle ones, to count as work. After a sleep the caches are cold. */
#define WORK_TIME (2 * MICROSECOND)
#define COLD_WORK_TIME (80 * MICROSECOND)

/* Open MPI looks at some of its components only in every eighth poll. */
enum { QUIET_POLLS = 10 };

static MPI_Comm comm;
static MPI_Request never;
static int64_t nap = LONGEST_NAP, idle_poll_time = MILLISECOND;

void pacer_start(void)
{
    doorbells_start();
    mpi.Comm_dup(MPI_COMM_SELF, &comm);
    mpi.Irecv(NULL, 0, MPI_BYTE, 0, 0, comm, &never);
}

void pacer_stop(void)
{
    mpi.Send(NULL, 0, MPI_BYTE, 0, 0, comm);
    mpi.Wait(&never, MPI_STATUS_IGNORE);
    mpi.Comm_free(&comm);
}

/* Since Linux 6.12 a task that asks for short turns gets the core as soon as it wakes, even from a rank that
 * spins inside MPI. Its share of the core stays the same. Older kernels ignore the request. */
void pacer_ask_for_prompt_wake_ups(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .runtime = 500 * MICROSECOND};
    if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &wish, 0);
    prctl(PR_SET_TIMERSLACK, 5 * MICROSECOND);
}

void pacer_poll_mpi(void)
{
    mpi.Test(&never, &(int){0}, MPI_STATUS_IGNORE);
}

void pacer_stay_alert(void)
{
    nap = NAP_AFTER_RING;
}

void pacer_expect_more(void)
{
    nap = MIN(nap, NAP_AFTER_SOCKET);
}

/* Not the wall clock, which also runs while another thread has the core. */
static int64_t cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

bool pacer_work(bool (*poll)(void))
{
    int64_t before = cpu_time(), shortest = NEVER, worked = 0;
    for (int quiet = 0, polls = 0; quiet < QUIET_POLLS; polls++) {
        if (!poll()) return false;
        int64_t after = cpu_time(), taken = after - before;
        bool is_work = taken > 4 * idle_poll_time + (polls ? WORK_TIME : COLD_WORK_TIME);
        quiet = is_work ? 0 : quiet + 1;
        worked += is_work ? taken : 0;
        shortest = MIN(shortest, taken);
        idle_poll_time = MIN(idle_poll_time, taken);
        before = after;
    }
    idle_poll_time = shortest;
    if (worked >= COLD_WORK_TIME) pacer_stay_alert();
    return true;
}

void pacer_sleep(void)
{
    struct epoll_event events[64];
    struct pollfd fds[] = {{doorbell_fd(), POLLIN}, {sockets_set(), POLLIN}};
    if (doorbell_listen(true)) pacer_stay_alert();
    const struct timespec time = clock_timespec(nap);
    ppoll(fds, COUNT(fds), &time, NULL);
    nap = doorbell_listen(false) ? NAP_AFTER_RING : MIN(2 * nap, LONGEST_NAP);
    if (fds[1].revents && epoll_wait(sockets_set(), events, COUNT(events), 0) > 0) pacer_expect_more();
    if (fds[0].revents && doorbell_answer()) pacer_stay_alert();
}
