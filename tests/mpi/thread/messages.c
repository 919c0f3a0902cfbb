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
