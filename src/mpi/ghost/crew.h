/* Who the ghosts are, and whom they serve. Ranks here are those of the true world. */
#pragma once

#include "mpi/failure.h"

struct crew {
    MPI_Comm world; /* a private duplicate of the true world; its tags belong to orders.h */
    MPI_Comm node;  /* this node's part of it, ghosts included */
    int rank, size;
    bool is_ghost;
    int node_count;
    const int *main_ghosts; /* by rank; a ghost is its own */
    const int *nodes;       /* by rank: the number of its node, from 0 */
    int ghost_count;        /* on every node; 0 while the engine is not running */
    const int *ghosts;      /* this node's, rising */
    int rank_count;
    const int *ranks; /* this node's others, rising */
};

/* Read-only outside crew.c. */
extern struct crew crew;

/* Collective over the true world. Ends the job if a node has too few ranks. */
void crew_start(void);
void crew_stop(void);

/* Those of all nodes. */
const int *crew_all_ghosts(void);
/* The `crew.ghost_count` ghosts on the node of a rank, rising. */
const int *crew_ghosts_near(int rank);

/* The rank in `whole` of each member of `part`, on the heap. NULL if `whole` lacks one. */
int *ranks_within(MPI_Comm whole, MPI_Group part);
/* The same, of a communicator's members in the true world. If one gets NULL, all do: it spans several jobs.
 */
int *crew_ranks_of(MPI_Comm comm);
