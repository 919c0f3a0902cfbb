/* A program written for Casper, and linked with -lcasper. */
#include <casper.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size, ghosts = -1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (CSP_ghost_size(&ghosts) != 0 || CSP_ghost_size(NULL) != -1) return 1;
    if (rank == 0) printf("%d ranks, %d ghosts\n", size, ghosts);
    return MPI_Finalize();
}
