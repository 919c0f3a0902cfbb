/* Keeps a ghost awake while a rank of its node needs it. A rank cannot ring from inside an MPI call, and over
 * shared memory one call can take thousands of exchanges, each too short for the ghost to tell from idling.
 */
#pragma once

#include "mpi/library.h"

/* Collective over the true world. */
void demand_start(void);

/* For ranks, from any thread, around an MPI call that may need the ghost. They also ring it, on any node.
 * `bytes_under_way` may still have to move after the call. */
void demand_begin(int ghost);
void demand_end(int ghost, MPI_Count bytes_under_way);
/* Nothing is under way any more. */
void demand_settle(int ghost);

/* For ghosts. */
bool demand_exists(void);
