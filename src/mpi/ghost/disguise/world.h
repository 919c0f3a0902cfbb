/* The two handles of the program's world: the one that it knows, and the one behind that. */
#pragma once

#include "mpi/library.h"

static inline bool world_is_disguised(void)
{
    return program_world != MPI_COMM_WORLD;
}

/* The inverse of comm_behind. */
static inline MPI_Comm comm_as_known(MPI_Comm comm)
{
    return comm == program_world ? MPI_COMM_WORLD : comm;
}

/* The same for a Fortran handle. It makes no MPI call, so callbacks may use it. */
MPI_Fint fortran_comm_as_known(MPI_Fint comm);
