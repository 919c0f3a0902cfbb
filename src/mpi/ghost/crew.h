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

/* The `crew.ghost_count` ghosts on the node of a rank, rising. */
const int *crew_ghosts_near(int rank);

/* Fills in the rank in the true world of each member of `group`, or MPI_UNDEFINED. */
void crew_translate(MPI_Group group, int *ranks);
/* The same for any other group. */
void translate_group(MPI_Group group, MPI_Group into, int *ranks);
