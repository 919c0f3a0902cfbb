/* Usage: loops FOLDER OPERATIONS
 *
 * Loops of 8-byte operations that never leave MPI for long, and so cannot gain. Each rank reads the names of
 * loops from the pipe FOLDER/RANK, and sleeps in between, so that several jobs can take short turns. */
#include "mpi_rig.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_WORDS = 512 };

static MPI_Win win;
static long operations;

static void ping_pong(void)
{
    for (long i = 0; i < operations; i++) {
        long value = rank == 0 ? i : -1;
        if (rank == 0) MPI_Send(&value, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(&value, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
        require(value == i, "a message is wrong");
    }
}

static void reduce(void)
{
    for (long i = 0, sum; i < operations; i++) {
        MPI_Allreduce(&i, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        require(sum == ranks * i, "a sum is wrong");
    }
}

/* The target waits inside MPI. */
static void put(void)
{
    static long value;
    long last;
    if (rank != 0) return;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    for (long i = 0; i < operations; i++) {
        value++;
        MPI_Put(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
        MPI_Win_flush(1, win);
    }
    MPI_Get(&last, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
    MPI_Win_unlock(1, win);
    require(last == value, "a put is lost");
}

static void run(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {{"ping-pong", ping_pong}, {"allreduce", reduce}, {"put", put}};
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (strcmp(name, loops[i].name) == 0) {
            report(name, 1e6 * time_together(loops[i].run) / (double)operations, "us");
            return;
        }
    require(false, "there is no such loop");
}

int main(int argc, char **argv)
{
    char path[PATH_MAX], name[32];
    long *memory;
    start(&argc, &argv);
    operations = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    require(operations > 0 && ranks == 2, "usage: loops FOLDER OPERATIONS, on two ranks");
    MPI_Win_allocate(WINDOW_WORDS * sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                     &win);
    snprintf(path, sizeof path, "%s/%d", argv[1], rank);
    FILE *orders = fopen(path, "r");
    require(orders, "cannot open the pipe");
    while (fscanf(orders, "%31s", name) == 1 && strcmp(name, "end") != 0) run(name);
    fclose(orders);
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
