/* Makes `program_world` pass for MPI_COMM_WORLD: in its name, its attributes, its error handler, and the
 * handle that callbacks get. */
#pragma once

#include "mpi/library.h"

/* In the program's ranks, once `program_world` is set. Installs hooks, ahead of those of RMA and offloading.
 */
void disguise_start(void);
/* The program's MPI_Finalize. Runs its callbacks, which can still use MPI and the ghosts, and then `end`: at
 * once, or when its last session closes. */
int disguise_stop(int (*end)(void));

/* Have MPI_WIN_CREATE_FLAVOR of the window read as MPI_WIN_FLAVOR_ALLOCATE or _SHARED, in C and Fortran. */
void disguise_as_allocated(MPI_Win win);
void disguise_as_shared(MPI_Win win);
