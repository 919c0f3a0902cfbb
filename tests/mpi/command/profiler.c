/* Rank 0 prints what it sees. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

static int rank, reductions;

__attribute__((constructor)) static void start(void)
{
    int started = -1;
    PMPI_Initialized(&started);
    printf("early %d\n", started);
    fflush(stdout);
}

int MPI_Init(int *argc, char ***argv)
{
    int size, status = PMPI_Init(argc, argv);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) printf("started with %d ranks\n", size);
    return status;
}

int MPI_Pcontrol(const int level, ...)
{
    va_list more;
    va_start(more, level);
    if (rank == 0) printf("region %s\n", va_arg(more, const char *));
    va_end(more);
    return PMPI_Pcontrol(level);
}

int MPI_Barrier(MPI_Comm comm)
{
    if (rank == 0) printf("barrier on %s\n", comm == MPI_COMM_WORLD ? "the world" : "another");
    return PMPI_Barrier(comm);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    reductions++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Finalize(void)
{
    if (rank == 0) printf("%d allreduce\n", reductions);
    return PMPI_Finalize();
}
