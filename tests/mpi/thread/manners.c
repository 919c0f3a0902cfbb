/* What the program must not notice. */
#include "outside.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

SCENARIO(own_world_and_level)
{
    int level, is_main, length;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK_EQUAL(level, asked_level);
    CHECK_EQUAL(provided_level, asked_level);
    CHECK(is_main);
    if (rank == 0) printf("%s has %d ranks\n", name, size);
}

static MPI_Request keep_the_engine_busy(int *values)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, LARGE, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    return request;
}

SCENARIO(forks)
{
    int *values = series(LARGE, 0, 1), status;
    for (int round = 0; round < 10; round++) {
        MPI_Request request = keep_the_engine_busy(values);
        pid_t child = fork();
        if (child == 0)
            exit(round); /* not _exit: the exit handlers must not wait for a thread that is gone */
        CHECK_EQUAL(waitpid(child, &status, 0), child);
        CHECK_EQUAL(status, W_EXITCODE(round, 0));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    free(values);
}

SCENARIO(exit_without_finalize)
{
    keep_the_engine_busy(series(LARGE, 0, 1));
    meet_outside();
    exit(7);
}

static bool must_finalize;

static void finalize_late(void)
{
    if (!must_finalize) return;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0) puts("finalized");
}

/* Before MPI starts, so that it runs after the engine's own. */
__attribute__((constructor)) static void add_exit_handler(void)
{
    atexit(finalize_late);
}

SCENARIO(finalize_in_exit_handler)
{
    must_finalize = true;
    exit(0);
}
