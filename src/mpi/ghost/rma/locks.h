/* The program's locks. The target's main ghost keeps a queue for each, so ranks that share a ghost are locked
 * independently. A lock is named by the address of the target's memory in that ghost. */
#pragma once

#include "mpi/library.h"

/* In ranks. `type` is MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE. */
void lock_take(int ghost, MPI_Aint address, int type);
void lock_release(int ghost, MPI_Aint address);

/* In ghosts: once, and then in every poll. */
void locks_serve(void);
void locks_review(void);
