/* Needs --level=multiple. */
#include "outside.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { THREADS = 6, ROUNDS = 20, INTS = 1 << 14 };

/* MPI_Waitall would keep the core from the thread that it waits for. */
static void wait_politely(int count, MPI_Request *requests)
{
    for (int done = 0; !done; sched_yield()) MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
}

static void *exchange(void *own_comm)
{
    MPI_Comm comm = *(MPI_Comm *)own_comm;
    const int previous = (rank + size - 1) % size;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[3];
        int *out = series(INTS, rank + round, 1), *in = series(INTS, -1, 0), sum;
        MPI_Irecv(in, INTS, MPI_INT, previous, round, comm, &requests[0]);
        MPI_Isend(out, INTS, MPI_INT, (rank + 1) % size, round, comm, &requests[1]);
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[2]);
        if (round % 2) await_series(in, INTS, previous + round, 1); /* so the engine's thread joins in */
        wait_politely(3, requests);
        CHECK_EQUAL(sum, round * size);
        for (int i = 0; i < INTS; i++) CHECK_EQUAL(in[i], previous + round + i);
        free(out);
        free(in);
    }
    return NULL;
}

SCENARIO(many_threads)
{
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    CHECK_EQUAL(provided_level, MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++) CHECK_EQUAL(pthread_create(&threads[i], NULL, exchange, &comms[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

static void *receive_from_self(void *value)
{
    MPI_Recv(value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

SCENARIO(blocked_thread_lets_others_in)
{
    pthread_t thread;
    int value = 0;
    CHECK_EQUAL(pthread_create(&thread, NULL, receive_from_self, &value), 0);
    for (int i = 0; i < 20; i++) doze();
    MPI_Ssend(&(int){7}, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    pthread_join(thread, NULL);
    CHECK_EQUAL(value, 7);
}
