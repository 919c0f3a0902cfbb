/* Where the ranks are, and ways for them to meet that leave the cores to those that are measuring. */
#pragma once

#include "base/log.h"

#include <mpi.h>

struct pair {
    int first, second;
};

/* Collective. */
void team_start(void);
void team_stop(void);

const char *team_host_of(int rank);
bool team_shares_host(int rank, int other);

/* Collective, and asleep. Whether every rank `is_fine`; if not, all get the problem of the first that is not.
 */
bool team_agree(MPI_Comm comm, bool is_fine, struct problem *problem);
/* Collective, and asleep. */
void team_broadcast(void *data, size_t size, int from);

/* The pair's two ranks call this together, and get a communicator in which `first` is 0. Others get none. */
MPI_Comm team_join(struct pair pair);
void team_leave(MPI_Comm *comm);

/* These end the job if memory has run out. */
void *team_allocate(size_t count, size_t size);
void team_require_memory(bool is_allocated);
