/* Which ranks of a node become ghosts, and whom each serves. */
#pragma once

#include "mpi/library.h"

/* Collective over `node`, which has more ranks than CSP_NG. Fills in, for each of its ranks, the rank in
 * `node` of its main ghost. A ghost is its own. With `spares_first`, rank 0 of `node` is no ghost. */
void placement_choose(MPI_Comm node, bool spares_first, int *main_ghosts);
