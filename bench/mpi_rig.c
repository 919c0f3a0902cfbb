#include "mpi_rig.h"

#include <stdio.h>
#include <stdlib.h>

int rank, ranks;

void start(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(ranks >= 2, "this needs two ranks");
}

void require(bool holds, const char *what)
{
    if (holds) return;
    fprintf(stderr, "rank %d: %s\n", rank, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory, "out of memory");
    return memory;
}

double time_together(void (*work)(void))
{
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime(), longest;
    work();
    MPI_Allreduce(&(double){MPI_Wtime() - began}, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return longest;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

void report(const char *name, double value, const char *unit)
{
    if (rank == 0) printf("%s %.4f %s\n", name, value, unit);
    fflush(stdout);
}
