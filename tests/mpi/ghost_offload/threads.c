#include "fixture.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 40 };

/* Ordinary requests come and go meanwhile, so MPI hands out the same handles to several threads. */
static void *exchange(void *argument)
{
    const int tag = *(int *)argument;
    for (int round = 0; round < ROUNDS; round++) {
        int *out = (round & 1 ? mapped : unmapped) + (ptrdiff_t)tag * LARGE;
        int *in = (round & 2 ? mapped : unmapped) + (ptrdiff_t)(THREADS + tag) * LARGE;
        MPI_Comm through = round % 5 == 0 ? MPI_COMM_WORLD : comm;
        MPI_Request requests[2];
        MPI_Status statuses[2];
        fill(out, MEDIUM + round, ROUNDS * tag + round);
        MPI_Irecv(in, LARGE, MPI_INT, partner, tag, through, &requests[0]);
        MPI_Isend(out, MEDIUM + round, MPI_INT, partner, tag, through, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        check_status(&statuses[0], partner, tag, MEDIUM + round);
        CHECK(holds(in, MEDIUM + round, ROUNDS * tag + round));
    }
    return NULL;
}

OFFLOAD_SCENARIO(threads_exchange_at_once)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    CHECK_EQUAL(provided_level, MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&threads[i], NULL, exchange, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    move_while_outside(comm, LARGE);
}
