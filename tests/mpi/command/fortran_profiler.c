/* MPICH's Fortran bindings call the C names, which is where profilers wait. Open MPI's do not. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

void pmpi_comm_size_(int *comm, int *size, int *status);
void pmpi_comm_get_attr_(int *comm, int *key, void *value, int *found, int *status);

#ifdef OPEN_MPI
void mpi_comm_size_(int *comm, int *size, int *status)
{
    pmpi_comm_size_(comm, size, status);
    dprintf(STDOUT_FILENO, "%d ranks\n", *size);
}
#else
int MPI_Comm_size(MPI_Comm comm, int *size)
{
    int status = PMPI_Comm_size(comm, size);
    dprintf(STDOUT_FILENO, "%d ranks\n", *size);
    return status;
}
#endif

void mpi_comm_get_attr_(int *comm, int *key, void *value, int *found, int *status)
{
    pmpi_comm_get_attr_(comm, key, value, found, status);
    dprintf(STDOUT_FILENO, "%s\n", *found ? "attribute" : "none");
}
