/* Rings the doorbells of the ranks whose progress threads a call of the program will need. The wrappers call
 * these, with the call's own arguments, which may be wrong: MPI is the one to say so. */
#pragma once

#include "mpi/library.h"

/* False where every other rank is behind a socket. */
extern bool wake_is_on;

void wake_start(void);
void wake_stop(void);

void wake_self(void);
void wake_peer(MPI_Comm comm, int rank);
/* These two pass over a message that is short enough to need no progress. */
void wake_for_message(MPI_Comm comm, int rank, MPI_Count count, MPI_Datatype type);
void wake_self_for_message(MPI_Count count, MPI_Datatype type);
/* This rank, and those with which a collective is likely to start. */
void wake_members(MPI_Comm comm);

void wake_target(MPI_Win win, int rank);
/* Those named since the last such call. */
void wake_recent_targets(MPI_Win win);
void wake_likely_targets(MPI_Win win);
