#include "mpi/failure.h"

#include "base/clock.h"
#include "base/log.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool launcher_has_read(void)
{
    struct stat status;
    int unread = 0;
    return fstat(STDERR_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode) ||
           ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || !unread;
}

/* Whatever YONDER_LOG says: the job is about to end. A launcher that hears of that drops what it has not
 * read. */
static void say_why(const char *why)
{
    log_route.level = LOG_ERROR;
    log_error("%s", why);
    for (int64_t deadline = clock_now() + SECOND; !launcher_has_read() && clock_now() < deadline;)
        poll(NULL, 0, 1);
}

void end_process(const char *why)
{
    say_why(why);
    _exit(1);
}

void end_job(const char *format, ...)
{
    struct problem problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    say_why(problem.text);
    mpi.Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

int first_rank_where(bool holds, MPI_Comm comm)
{
    int first = NO_RANK;
    if (holds) mpi.Comm_rank(comm, &first);
    mpi.Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
    return first;
}

void end_job_together(const char *complaint)
{
    int rank, first = first_rank_where(complaint && *complaint, MPI_COMM_WORLD);
    if (first == NO_RANK) return;
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    if (first == rank) say_why(complaint);
    mpi.Barrier(MPI_COMM_WORLD); /* the launcher ends all ranks when the first exits */
    fflush(NULL);
    _exit(1);
}

void *must_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) end_job("out of memory");
    return memory;
}
