/* Wakes a sleeping rank where MPI's own traffic would not: over shared memory and RDMA no descriptor stirs. A
 * ring is a datagram. Ranks here are those of the true world. */
#pragma once

#include "base/log.h"

/* Collective over the true world. Ends the job if it cannot. */
void doorbells_start(void);

/* The ranks other than this one that need a ring. */
int doorbells_count(void);
const int *doorbells_ranks(void);
bool doorbell_is_on_this_node(int rank);

/* Any thread may call it, for any rank. It is cheap if that rank is awake, or needs no ring. */
void doorbell_ring(int rank);

/* For the sleeper. A rank of this node sends a datagram only while it listens, and only once. Changing that
 * returns whether one has rung since the last change. */
int doorbell_fd(void);
bool doorbell_listen(bool listening);
/* Takes the rings off the descriptor, and returns whether there was one. */
bool doorbell_answer(void);
