/* How long rank 0 waits for rank 1 while that is outside MPI, and how much of a long message moves meanwhile.
 * At the end it prints "idle" and sleeps for a while, so that its cost can be read from outside. */
#include "mpi_rig.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { REPEATS = 5, WORDS = 1024, MESSAGE = 16 << 20, IDLE_MS = 700 };
/* Long enough for a sleeper to have reached its slowest timer, and out of step with that. */
enum { QUIET_MS = 47, AWAY_MS = 25 };

static void compute(int ms)
{
    for (double end = MPI_Wtime() + ms / 1e3; MPI_Wtime() < end;) {
    }
}

static double add_to_rank_1(MPI_Win win)
{
    double ones[WORDS];
    for (int i = 0; i < WORDS; i++) ones[i] = 1;
    double began = MPI_Wtime();
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    MPI_Accumulate(ones, WORDS, MPI_DOUBLE, 1, 0, WORDS, MPI_DOUBLE, MPI_SUM, win);
    MPI_Win_unlock(1, win);
    return MPI_Wtime() - began;
}

static void measure_stall(const char *name, MPI_Win win, double *memory)
{
    double seconds[REPEATS] = {0};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    memset(memory, 0, WORDS * sizeof *memory);
    MPI_Win_unlock(rank, win);
    for (int i = 0; i < REPEATS; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        compute(rank == 0 ? QUIET_MS : QUIET_MS + AWAY_MS);
        if (rank == 0) seconds[i] = add_to_rank_1(win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
    for (int i = 0; i < WORDS; i++) require(memory[i] == (rank == 1 ? REPEATS : 0), "a sum is wrong");
    MPI_Win_unlock(rank, win);
    MPI_Win_free(&win);
    report(name, 1e6 * median(seconds, REPEATS), "us");
}

static void measure_stalls(void)
{
    static double own[WORDS];
    double *given;
    MPI_Win win;
    MPI_Win_allocate(sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &given, &win);
    measure_stall("stall-allocated", win, given);
    MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    measure_stall("stall-created", win, own);
}

/* The longest that a rank is inside MPI for one message, if both sleep between posting and waiting. */
static double time_inside(char *buffer, MPI_Comm comm, double pause)
{
    static char mark;
    MPI_Request request = MPI_REQUEST_NULL;
    mark++;
    if (rank == 0) memset(buffer, mark, MESSAGE);
    MPI_Barrier(MPI_COMM_WORLD);
    double inside = -MPI_Wtime(), longest;
    if (rank == 0) MPI_Isend(buffer, MESSAGE, MPI_CHAR, 1, 0, comm, &request);
    if (rank == 1) MPI_Irecv(buffer, MESSAGE, MPI_CHAR, 0, 0, comm, &request);
    inside += MPI_Wtime();
    usleep((useconds_t)(pause * 1e6));
    inside -= MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(*MPI-Checker): further ranks have no request
    inside += MPI_Wtime();
    MPI_Allreduce(&inside, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    require(rank > 1 || (*buffer == mark && !memcmp(buffer, buffer + 1, MESSAGE - 1)), "a message is wrong");
    return longest;
}

static double median_inside(char *buffer, MPI_Comm comm, double pause)
{
    double seconds[REPEATS];
    for (int i = 0; i < REPEATS; i++) seconds[i] = time_inside(buffer, comm, pause);
    return median(seconds, REPEATS);
}

/* With the keys and the memory that ghosts need for messages. They mean nothing to the others. */
static void measure_overlap(void)
{
    MPI_Info keys;
    MPI_Comm node, comm;
    MPI_Win win;
    char *buffer;
    MPI_Info_create(&keys);
    MPI_Info_set(keys, "datatype_used", "predefined");
    MPI_Info_set(keys, "wildcard_used", "none");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, keys, &comm);
    MPI_Info_free(&keys);
    MPI_Info_create(&keys);
    MPI_Info_set(keys, "shmbuf_regist", "true");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, keys, &node);
    MPI_Info_free(&keys);
    MPI_Win_allocate_shared(MESSAGE, 1, MPI_INFO_NULL, node, &buffer, &win);
    double whole = median_inside(buffer, comm, 0);
    report("message", 1e3 * whole, "ms");
    report("message-left", 1e3 * median_inside(buffer, comm, 4 * whole), "ms");
    MPI_Win_free(&win);
    MPI_Comm_free(&node);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    measure_stalls();
    measure_overlap();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) puts("idle");
    fflush(stdout);
    usleep(IDLE_MS * 1000);
    MPI_Finalize();
    return 0;
}
