/* All ranks stay outside MPI until each has the result of a non-blocking collective. */
#include "outside.h"

#include <stdlib.h>

static void finish(MPI_Request *request, int *out, int *in)
{
    meet_outside();
    MPI_Wait(request, MPI_STATUS_IGNORE);
    free(out);
    free(in);
}

/* From the last to start, so that the others have left MPI before any data is on its way. */
SCENARIO(broadcast)
{
    MPI_Request request;
    int *values = series(LARGE, rank, 1);
    await_earlier_ranks();
    MPI_Ibcast(values, LARGE, MPI_INT, size - 1, MPI_COMM_WORLD, &request);
    admit_next_rank();
    await_series(values, LARGE, size - 1, 1);
    finish(&request, NULL, values);
}

SCENARIO(reduction)
{
    MPI_Request request;
    int *out = series(LARGE, 1, 1), *in = series(LARGE, -1, 0);
    await_earlier_ranks();
    MPI_Iallreduce(out, in, LARGE, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    admit_next_rank();
    await_series(in, LARGE, size, size);
    finish(&request, out, in);
}

/* On a communicator whose ranks are not the world's. */
SCENARIO(all_to_all)
{
    MPI_Request request;
    MPI_Comm reversed;
    const int share = LARGE / size, place = size - 1 - rank;
    int *out = series(LARGE, place, 1), *in = series(LARGE, -1, 0);
    MPI_Comm_split(MPI_COMM_WORLD, 0, place, &reversed);
    await_earlier_ranks();
    MPI_Ialltoall(out, share, MPI_INT, in, share, MPI_INT, reversed, &request);
    admit_next_rank();
    for (int from = 0; from < size; from++)
        await_series(&in[(size_t)from * share], share, from + place * share, 1);
    finish(&request, out, in);
    MPI_Comm_free(&reversed);
}
