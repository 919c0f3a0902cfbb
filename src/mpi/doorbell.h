/* Wakes a sleeping rank where MPI's own traffic would not: over shared memory and RDMA no descriptor stirs. A
 * ring is a datagram. Ranks here are those of the true world. */
#pragma once

#include "base/log.h"

/* Collective over the true world. Ends the job if it cannot. */
void doorbells_start(void);

/* The ranks other than this one that need a ring. */
int doorbells_count(void);
const int *doorbells_ranks(void);

/* Any thread may call it, for any rank. It is cheap if that rank is awake, or needs no ring. */
void doorbell_ring(int rank);

/* For the sleeper: a rank of this node rings only after `doorbell_listen(true)`, and only once. */
int doorbell_fd(void);
void doorbell_listen(bool listening);
/* Takes the rings off the descriptor, and returns whether there was one. */
bool doorbell_answer(void);
