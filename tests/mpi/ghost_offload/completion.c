/* Every call that takes requests, on ours mixed with MPI's own. */
#include "fixture.h"

/* By index: offloaded, moved by the rank, on an ordinary communicator, and null. */
enum { REAL = 3, REQUESTS = 4 };

static int *buffer_of(int index)
{
    return index == 1 ? unmapped : mapped + (ptrdiff_t)index * LARGE;
}

static void post(MPI_Request requests[REQUESTS], int seed)
{
    for (int i = 0; i < REAL; i++) {
        MPI_Comm through = i == 2 ? MPI_COMM_WORLD : comm;
        fill(buffer_of(i), LARGE, is_sender ? seed + i : -1);
        if (is_sender)
            MPI_Isend(buffer_of(i), LARGE - i, MPI_INT, partner, i, through, &requests[i]);
        else
            MPI_Irecv(buffer_of(i), LARGE, MPI_INT, partner, i, through, &requests[i]);
    }
    requests[REAL] = MPI_REQUEST_NULL;
}

enum way { WAIT, TEST, GET_STATUS, WAIT_ALL, TEST_ALL, WAIT_ANY, TEST_ANY, WAIT_SOME, TEST_SOME, WAYS };

/* Returns how many requests it has completed. */
static int complete(enum way way, MPI_Request requests[REQUESTS], int indices[], MPI_Status statuses[])
{
    int flag = 1, count = 1, first = 0;
    while (requests[first] == MPI_REQUEST_NULL) first++;
    for (int i = 0; i < REAL; i++) indices[i] = first + i;
    switch (way) {
    case WAIT: MPI_Wait(&requests[first], statuses); break;
    case TEST: MPI_Test(&requests[first], &flag, statuses); break;
    case GET_STATUS:
        MPI_Request_get_status(requests[first], &flag, statuses);
        if (flag) MPI_Request_free(&requests[first]);
        break;
    case WAIT_ALL: MPI_Waitall(REQUESTS, requests, statuses); return REAL;
    case TEST_ALL: MPI_Testall(REQUESTS, requests, &flag, statuses); return flag ? REAL : 0;
    case WAIT_ANY: MPI_Waitany(REQUESTS, requests, indices, statuses); break;
    case TEST_ANY: MPI_Testany(REQUESTS, requests, indices, &flag, statuses); break;
    case WAIT_SOME: MPI_Waitsome(REQUESTS, requests, &count, indices, statuses); break;
    default: MPI_Testsome(REQUESTS, requests, &count, indices, statuses);
    }
    return flag ? count : 0;
}

OFFLOAD_SCENARIO(every_completion_call)
{
    for (int way = 0; way < WAYS; way++) {
        MPI_Request requests[REQUESTS];
        MPI_Status statuses[REQUESTS];
        int indices[REQUESTS];
        post(requests, 10 * way);
        for (int left = REAL; left > 0;) {
            const int count = complete(way, requests, indices, statuses);
            for (int i = 0; i < count; i++, left--) {
                const int index = indices[i];
                CHECK(requests[index] == MPI_REQUEST_NULL);
                CHECK(holds(buffer_of(index), LARGE - index, 10 * way + index));
                if (!is_sender) check_status(&statuses[i], partner, index, LARGE - index);
            }
        }
    }
}

static bool is_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

OFFLOAD_SCENARIO(cancelled_receives_take_nothing)
{
    for (int kind = 0; kind < 2; kind++) {
        MPI_Request first, second;
        int *buffer = buffer_of(kind), *other = mapped + LARGE;
        fill(buffer, LARGE, 1);
        MPI_Irecv(buffer, LARGE, MPI_INT, partner, 0, comm, &first);
        MPI_Irecv(buffer + LARGE, LARGE, MPI_INT, partner, 0, comm, &second);
        CHECK(is_cancelled(&first));
        MPI_Barrier(comm);
        fill(other += LARGE, LARGE, 2);
        MPI_Ssend(other, LARGE, MPI_INT, partner, 0, comm);
        MPI_Barrier(comm);
        CHECK(!is_cancelled(&second));
        CHECK(holds(buffer, LARGE, 1) && holds(buffer + LARGE, LARGE, 2));
    }
}

OFFLOAD_SCENARIO(freed_requests_go_on)
{
    for (int round = 0; round < 6; round++) {
        int *buffer = (round % 2 ? mapped : unmapped) + (ptrdiff_t)round * LARGE;
        MPI_Request request;
        fill(buffer, LARGE, is_sender ? round : -1);
        if (is_sender) {
            MPI_Isend(buffer, LARGE, MPI_INT, partner, 0, comm, &request);
            MPI_Request_free(&request);
            CHECK(request == MPI_REQUEST_NULL);
        } else {
            MPI_Recv(buffer, LARGE, MPI_INT, partner, 0, comm, MPI_STATUS_IGNORE);
            CHECK(holds(buffer, LARGE, round));
        }
    }
    MPI_Barrier(comm);
}

OFFLOAD_SCENARIO(persistent_requests_outlive_type_and_communicator)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Datatype type;
    int index;
    MPI_Type_contiguous(LARGE, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Recv_init(unmapped, 1, type, partner, 1, comm, &requests[0]);
    MPI_Send_init(mapped, LARGE, MPI_INT, partner, 1, comm, &requests[1]);
    MPI_Send_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    for (int round = 0; round < 3; round++) {
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQUAL(index, MPI_UNDEFINED);
        fill(mapped, LARGE, round + rank);
        requests[0] = MPI_Request_f2c(MPI_Request_c2f(requests[0]));
        MPI_Startall(3, requests);
        MPI_Waitall(3, requests, statuses);
        check_status(&statuses[0], partner, 1, LARGE);
        CHECK(holds(unmapped, LARGE, round + partner));
    }
    for (int i = 0; i < 3; i++) MPI_Request_free(&requests[i]);
}

OFFLOAD_SCENARIO(statuses_of_several_requests)
{
#ifdef HAS_MPI_4_1
    MPI_Request requests[REQUESTS];
    MPI_Status statuses[REQUESTS];
    int flag = 0, count, indices[REQUESTS];
    post(requests, 0);
    while (!flag) MPI_Request_get_status_all(REQUESTS, requests, &flag, statuses);
    for (int i = 0; !is_sender && i < REAL; i++) {
        check_status(&statuses[i], partner, i, LARGE - i);
        CHECK(holds(buffer_of(i), LARGE - i, i));
    }
    MPI_Request_get_status_some(REQUESTS - 1, requests + 1, &count, indices, statuses);
    CHECK_EQUAL(count, REAL - 1);
    if (!is_sender) check_status(statuses, partner, 1 + *indices, LARGE - 1 - *indices);
    MPI_Request_get_status_any(1, requests, indices, &flag, statuses);
    CHECK(flag && *indices == 0);
    if (!is_sender) check_status(statuses, partner, 0, LARGE);
    MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
#endif
}
