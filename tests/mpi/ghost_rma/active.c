/* Fences, and post, start, complete and wait. */
#include "windows.h"

#include <unistd.h>

/* The late rank's store must come before its neighbour's accumulate. */
SCENARIO(fence)
{
    struct cells cells = cells_default();
    for (long round = 0; round < size; round++) {
        if (rank == round) usleep(10000);
        cells.own[0] = 100;
        MPI_Win_fence(MPI_MODE_NOPRECEDE, cells.win);
        MPI_Accumulate(&round, 1, MPI_LONG, next_rank(), 0, 1, MPI_LONG, MPI_SUM, cells.win);
        MPI_Win_fence(round % 2 ? MPI_MODE_NOSUCCEED : 0, cells.win);
        CHECK_EQUAL(cells.own[0], 100 + round);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    cell_put(cells.win, next_rank(), 1, 1); /* a fence with no operation after it has started no epoch */
    MPI_Win_free(&cells.win);
}

static void pass_round_the_ring(struct cells cells, long round, int assertion)
{
    MPI_Group origin = group_of_one(previous_rank()), target = group_of_one(next_rank());
    if (rank == round % size) usleep(10000);
    cells.own[0] = 100;
    MPI_Win_post(origin, assertion, cells.win);
    if (assertion) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_start(target, assertion, cells.win);
    if (round) MPI_Accumulate(&round, 1, MPI_LONG, next_rank(), 0, 1, MPI_LONG, MPI_SUM, cells.win);
    MPI_Win_complete(cells.win);
    if (round % 2)
        MPI_Win_wait(cells.win);
    else
        for (int done = 0; !done; doze()) MPI_Win_test(cells.win, &done);
    CHECK_EQUAL(cells.own[0], 100 + round);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

/* With a receive pending that would take any message of ours. */
SCENARIO(pscw)
{
    MPI_Comm comm;
    MPI_Request greedy;
    int message = 0;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &greedy);
    struct cells cells = cells_make(comm, CELLS, NULL, NULL);
    for (long round = 0; round < 5; round++)
        pass_round_the_ring(cells, round, round == 3 ? MPI_MODE_NOCHECK : 0);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, cells.win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, cells.win);
    MPI_Win_complete(cells.win);
    MPI_Win_wait(cells.win);
    MPI_Send(&(int){42}, 1, MPI_INT, next_rank(), 9, comm);
    MPI_Wait(&greedy, MPI_STATUS_IGNORE);
    CHECK_EQUAL(message, 42);
    MPI_Comm_free(&comm);
    MPI_Win_free(&cells.win);
}

SCENARIO(pscw_with_absent_target)
{
    struct cells cells = cells_default();
    MPI_Group other = group_of_one(rank == 0);
    long value = 8;
    int done;
    if (rank == 0) {
        stay_outside();
        MPI_Win_start(other, 0, cells.win);
        MPI_Accumulate(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, cells.win);
        MPI_Win_complete(cells.win);
        release(1);
    } else if (rank == 1) {
        MPI_Win_post(other, 0, cells.win);
        MPI_Win_test(cells.win, &done);
        CHECK(!done);
        release(0);
        stay_outside();
        CHECK_EQUAL(cells.own[0], value);
        MPI_Win_wait(cells.win);
    }
    MPI_Group_free(&other);
    MPI_Win_free(&cells.win);
}
