/* The dynamic window through which ranks reach the ghosts. To attach memory is a local act, so groups that
 * make windows at the same time need no collective call with the ghosts, and cannot deadlock over them. */
#pragma once

#include "base/log.h"
#include "mpi/library.h"

/* MPI_WIN_NULL where this MPI cannot make it. Its errors return. */
extern MPI_Win channel;

/* Collective over the true world. */
void channel_start(void);
void channel_stop(void);

/* A process's rank on the channel. The other functions here take those of the true world. */
int channel_rank(int world_rank);

/* Whether Open MPI's component of that name is behind it. It has faults that we must avoid. */
bool channel_is_osc_rdma(void);

/* For memory that the ghost has on loan. */
bool channel_expose(int ghost, MPI_Aint address, size_t size, struct problem *problem);
void channel_withdraw(int ghost, MPI_Aint address);

/* Of one node's ghosts, the place of the one that should serve the next put or get. */
int channel_choose(const int *ghosts);
/* After each operation. */
void channel_note_operation(int ghost, MPI_Count bytes);

enum completion { AT_ORIGIN, AT_TARGET };
/* Completes this rank's operations at a ghost, on whichever window. Returns MPI's status. */
int channel_flush(int ghost, enum completion completion);
