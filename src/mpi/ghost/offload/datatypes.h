/* Between the program's datatypes and the plain bytes that ghosts deal in. */
#pragma once

#include "mpi/ghost/offload/chain.h"

/* Whether it is predefined, and its items lie in memory just as they travel. */
bool type_is_plain(MPI_Datatype type);

/* A committed equivalent, which lasts when the program frees its own. It runs no attribute callbacks. */
MPI_Datatype type_keep(MPI_Datatype type);

/* Packed data that is on its way into a buffer. MPICH 4.0 over UCX reports a truncation if it has to unpack
 * arriving bytes itself, and a fragment ends within an element. */
struct staging;

/* NULL if MPI can be left to it. */
struct staging *staging_make(MPI_Datatype type, MPI_Count size);
void *staging_bytes(struct staging *staging);
/* Unpacks the first `size` bytes, and frees the staging. */
void staging_finish(struct staging *staging, MPI_Count size, void *buffer);
