/* Threads that share an epoch, and that each make windows of their own. */
#include "windows.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 10 };

static struct cells common;

static void *count_and_allocate(void *comm)
{
    long one = 1, old, last = -1;
    for (int i = 0; i < ROUNDS; i++, last = old) {
        MPI_Fetch_and_op(&one, &old, MPI_LONG, next_rank(), 0, MPI_SUM, common.win);
        MPI_Win_flush(next_rank(), common.win);
        CHECK(old > last);
    }
    struct cells cells = cells_make(*(MPI_Comm *)comm, CELLS, NULL, NULL);
    CHECK(is_served(cells.win));
    for (int i = 0; i < ROUNDS; i++) CHECK_EQUAL(cell_add(cells.win, next_rank(), 0, 1), i);
    MPI_Win_free(&cells.win);
    return NULL;
}

SCENARIO(threads)
{
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    CHECK_EQUAL(provided_level, MPI_THREAD_MULTIPLE);
    common = cells_default();
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    MPI_Win_lock_all(0, common.win);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, count_and_allocate, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(common.win);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
    cell_put(common.win, next_rank(), 1, 1); /* hangs if two threads have both taken the shared lock */
    CHECK_EQUAL(cell_read(common, 0), THREADS * ROUNDS);
    MPI_Win_free(&common.win);
}
