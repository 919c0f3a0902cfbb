#include "mpi/ghost/lifetime.h"

#include "base/bytes.h"
#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A launcher reports the first process that fails, which must be the program's. Most end us meanwhile. */
enum { GRACE_MILLISECONDS = 1000 };

/* Each rank of the node holds a shared lock on this file, which the kernel releases however the rank ends,
 * and which its children do not inherit. Unlike a process id, that works across containers. The file's one
 * byte says whether MPI has ended properly. */
static int presence = -1;

/* Exit handlers run from the newest to the oldest. MPICH 5 takes leave of its launcher in one, without which
 * the launcher kills the job. The program's expect it to have run. */
static void skip_older_exit_handlers(void)
{
    if (crew.is_ghost) _exit(0);
}

static void add_exit_handler(void)
{
    if (atexit(skip_older_exit_handlers) != 0) end_process("out of memory");
}

void lifetime_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_exit_handler);
}

void lifetime_end_ghost(void)
{
    exit(0);
}

static bool is_about_this_process(int number)
{
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGCHLD};
    for (size_t i = 0; i < COUNT(own); i++)
        if (number == own[i]) return true;
    return false;
}

/* That also removes the handlers which the program has set before MPI_Init. */
static void ignore_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        if (!is_about_this_process(number)) signal(number, SIG_IGN);
}

static bool lock_presence(short type)
{
    int result;
    do result = fcntl(presence, F_SETLKW, &(struct flock){.l_type = type});
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* A thread, since the ghost may be inside an MPI call that waits for the ranks. */
static void *follow_ranks(void *unused)
{
    bool ended_properly = false;
    if (!lock_presence(F_WRLCK)) return unused;
    lock_presence(F_UNLCK); /* for the node's other ghosts */
    if (pread(presence, &ended_properly, sizeof ended_properly, 0) > 0 && ended_properly) return unused;
    poll(NULL, 0, GRACE_MILLISECONDS);
    _exit(0); /* the job's status is the program's */
}

void lifetime_start(void)
{
    struct problem problem = {""};
    if (crew.is_ghost) ignore_signals();
    presence = segment_share_as_file(crew.node, sizeof(bool), &problem);
    if (presence >= 0 && !crew.is_ghost && !lock_presence(F_RDLCK))
        problem_set(&problem, "cannot lock a file in /dev/shm: %m");
    end_job_together(problem.text);
    if (crew.is_ghost && !thread_start(NULL, "yonder-follow", follow_ranks, NULL))
        end_job("a ghost cannot start a thread");
}

void lifetime_note_proper_end(void)
{
    if (pwrite(presence, &(bool){true}, sizeof(bool), 0) < 0) log_warning("cannot dismiss the ghosts: %m");
}
