/* Each rank sends a large message to the next, and all stay outside MPI until it has arrived. */
#include "outside.h"

#include <stdlib.h>

static int next(void)
{
    return (rank + 1) % size;
}

static int previous(void)
{
    return (rank + size - 1) % size;
}

static void finish(MPI_Request requests[2], int *out, int *in, int step)
{
    MPI_Status statuses[2];
    int count;
    await_series(in, LARGE, previous(), step);
    meet_outside();
    MPI_Waitall(2, requests, statuses);
    MPI_Get_count(&statuses[0], MPI_INT, &count);
    CHECK_EQUAL(count, LARGE);
    CHECK_EQUAL(statuses[0].MPI_SOURCE, previous());
    free(out);
    free(in);
}

static void pass_on(int source, int count, MPI_Datatype type, int stride)
{
    MPI_Request requests[2];
    int *out = series(stride * LARGE, rank, 1), *in = series(LARGE, -1, 0);
    await_earlier_ranks();
    MPI_Irecv(in, LARGE, MPI_INT, source, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, count, type, next(), 0, MPI_COMM_WORLD, &requests[1]);
    admit_next_rank();
    finish(requests, out, in, stride);
}

SCENARIO(large_message)
{
    pass_on(previous(), LARGE, MPI_INT, 1);
}

SCENARIO(message_from_any_source)
{
    pass_on(MPI_ANY_SOURCE, LARGE, MPI_INT, 1);
}

/* The probe returns only once the message is in MPI's hands. */
static void await_arrival(int tag, MPI_Comm comm)
{
    int number = rank;
    MPI_Send(&number, 1, MPI_INT, next(), tag, comm);
    MPI_Probe(previous(), tag, comm, MPI_STATUS_IGNORE);
}

SCENARIO(any_source_after_its_message)
{
    MPI_Request request;
    MPI_Status statuses[2];
    int numbers[2] = {-1, -1};
    await_arrival(0, MPI_COMM_WORLD);
    MPI_Recv(&numbers[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &statuses[0]);
    await_arrival(1, MPI_COMM_WORLD);
    MPI_Irecv(&numbers[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, &statuses[1]);
    for (int tag = 0; tag < 2; tag++) {
        CHECK_EQUAL(numbers[tag], previous());
        CHECK_EQUAL(statuses[tag].MPI_SOURCE, previous());
        CHECK_EQUAL(statuses[tag].MPI_TAG, tag);
    }
}

/* Requests come before, while and after their receive is posted. */
SCENARIO(any_source_serves_workers)
{
    enum { TASKS = 300 };
    for (int i = 0; rank == 0 && i < TASKS * (size - 1); i++) {
        MPI_Request request;
        int worker = -1;
        MPI_Irecv(&worker, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Send(&worker, 1, MPI_INT, worker, 1, MPI_COMM_WORLD);
    }
    for (int i = 0; rank > 0 && i < TASKS; i++) {
        int answer = -1;
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &answer, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(answer, rank);
    }
}

SCENARIO(any_source_reports_to_its_communicator)
{
    MPI_Comm comm;
    int class;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    await_arrival(0, comm);
    MPI_Error_class(MPI_Recv(&class, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE), &class);
    CHECK_EQUAL(class, MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
}

SCENARIO(strided_message)
{
    MPI_Datatype every_other;
    MPI_Type_vector(LARGE, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    pass_on(previous(), 1, every_other, 2);
    MPI_Type_free(&every_other);
}

SCENARIO(persistent_message)
{
    MPI_Request requests[2];
    int *out = series(LARGE, rank, 1), *in = series(LARGE, -1, 0);
    MPI_Recv_init(in, LARGE, MPI_INT, previous(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, LARGE, MPI_INT, next(), 0, MPI_COMM_WORLD, &requests[1]);
    await_earlier_ranks();
    MPI_Startall(2, requests);
    admit_next_rank();
    finish(requests, out, in, 1);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
