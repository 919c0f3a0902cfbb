/* A few calls for a profiler to see. */
#include <mpi.h>

int main(void)
{
    int ranks = 1, *base;
    MPI_Win win;
    MPI_Init(0, 0);
    MPI_Pcontrol(1, "solve");
    MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_fence(0, win); /* for which the ghost engine makes collective calls of its own */
    MPI_Win_free(&win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return ranks != 2;
}
