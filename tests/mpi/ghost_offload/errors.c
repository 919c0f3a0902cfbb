/* An error reaches the program's handler once, with the program's communicator. */
#include "fixture.h"

static int calls, last_error;

static void note_error(MPI_Comm *where, int *error, ...) // NOLINT(readability-non-const-parameter)
{
    CHECK(*where == comm);
    last_error = *error;
    calls++;
}

static void watch_errors(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

static void check_raised_once(int error, int class)
{
    CHECK(class_of(error) == class || (error == MPI_SUCCESS && HANDLERS_HIDE_ERRORS));
    CHECK_EQUAL(class_of(last_error), class);
    CHECK_EQUAL(calls, 1);
    calls = 0;
}

static void receive_too_much(int *buffer, bool blocks)
{
    MPI_Request request;
    MPI_Status status;
    fill(buffer, LARGE, -1);
    if (!blocks) MPI_Irecv(buffer + 1, MEDIUM, MPI_INT, partner, 4, comm, &request);
    check_raised_once(blocks ? MPI_Recv(buffer + 1, MEDIUM, MPI_INT, partner, 4, comm, &status)
                             : MPI_Wait(&request, &status),
                      MPI_ERR_TRUNCATE);
    CHECK(status.MPI_SOURCE == partner && status.MPI_TAG == 4);
    CHECK(buffer[MEDIUM + 1] == buffer[0] + MEDIUM + 1);
}

OFFLOAD_SCENARIO(truncation)
{
    watch_errors();
    for (int kind = 0; kind < 8; kind++)
        if (is_sender)
            MPI_Send(kind & 1 ? mapped : unmapped, LARGE, MPI_INT, partner, 4, comm);
        else
            receive_too_much(kind & 2 ? mapped : unmapped, kind & 4);
    CHECK_EQUAL(calls, 0);
}

OFFLOAD_SCENARIO(truncation_among_several)
{
    MPI_Request requests[3];
    MPI_Status statuses[] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
    watch_errors();
    MPI_Irecv(unmapped, SMALL, MPI_INT, partner, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(mapped, MEDIUM, MPI_INT, partner, 0, comm, &requests[1]);
    MPI_Irecv(mapped + LARGE, LARGE, MPI_INT, partner, 0, comm, &requests[2]);
    for (int i = 0; i < 3; i++)
        MPI_Send(unmapped + LARGE, i ? LARGE : SMALL, MPI_INT, partner, 0, i ? comm : MPI_COMM_WORLD);
    CHECK_EQUAL(class_of(MPI_Waitall(3, requests, statuses)), MPI_ERR_IN_STATUS);
    check_raised_once(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_SUCCESS);
    check_status(&statuses[2], partner, 0, LARGE);
}

OFFLOAD_SCENARIO(bad_arguments)
{
    MPI_Request request;
    MPI_Datatype uncommitted;
    watch_errors();
    MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
    check_raised_once(MPI_Isend(mapped, LARGE, MPI_INT, size, 0, comm, &request), MPI_ERR_RANK);
    check_raised_once(MPI_Send(mapped, LARGE, MPI_INT, partner, MPI_ANY_TAG, comm), MPI_ERR_TAG);
    check_raised_once(MPI_Irecv(mapped, -1, MPI_INT, partner, 0, comm, &request), MPI_ERR_COUNT);
    check_raised_once(MPI_Probe(size, 0, comm, MPI_STATUS_IGNORE), MPI_ERR_RANK);
    check_raised_once(MPI_Irecv(mapped, 1, uncommitted, partner, 0, comm, &request), MPI_ERR_TYPE);
    check_raised_once(MPI_Send(mapped, 1, uncommitted, partner, 0, comm), MPI_ERR_TYPE);
    MPI_Type_free(&uncommitted);
    move_while_outside(comm, LARGE);
}
