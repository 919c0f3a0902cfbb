/* That the ghosts do the work, and rest when there is none. */
#include "fixture.h"

#include <stdio.h>

OFFLOAD_SCENARIO(moves_while_both_are_outside)
{
    move_while_outside(comm, ARENA);
    move_while_outside(comm, MEDIUM);
}

OFFLOAD_SCENARIO(moves_when_the_send_comes_first)
{
    MPI_Request request;
    fill(mapped, LARGE, is_sender);
    if (is_sender) {
        MPI_Isend(mapped, LARGE, MPI_INT, partner, 0, comm, &request);
        release(partner);
        stay_outside();
    } else {
        stay_outside();
        MPI_Irecv(mapped, LARGE, MPI_INT, partner, 0, comm, &request);
        while (!holds(mapped, LARGE, 1)) doze();
        release(partner);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

OFFLOAD_SCENARIO(moves_more_than_the_queue_holds)
{
    enum { MESSAGES = 200 };
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        int *buffer = mapped + (ptrdiff_t)i * MEDIUM;
        fill(buffer, MEDIUM, is_sender ? i : -1);
        if (is_sender)
            MPI_Isend(buffer, MEDIUM, MPI_INT, partner, 0, comm, &requests[i]);
        else
            MPI_Irecv(buffer, MEDIUM, MPI_INT, partner, 0, comm, &requests[i]);
    }
    for (int i = 0; !is_sender && i < MESSAGES; i++)
        while (!holds(mapped + (ptrdiff_t)i * MEDIUM, MEDIUM, i)) doze();
    is_sender ? stay_outside() : release(partner);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* The test looks at the ghost meanwhile. */
OFFLOAD_SCENARIO(leaves_messages_unmatched)
{
    MPI_Request requests[2];
    MPI_Irecv(mapped, LARGE, MPI_INT, partner, 1, comm, &requests[0]);
    MPI_Isend(mapped + LARGE, LARGE, MPI_INT, partner, 2, comm, &requests[1]);
    MPI_Barrier(comm);
    if (rank == 0) puts("posted");
    fflush(stdout);
    stay_outside();
    MPI_Send(unmapped, LARGE, MPI_INT, partner, 1, comm);
    MPI_Recv(unmapped, LARGE, MPI_INT, partner, 2, comm, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}
