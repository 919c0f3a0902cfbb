/* The choice of a node's ghosts, given where its ranks are bound. It needs neither MPI nor hwloc. */
#pragma once

/* The domain of a rank that is not bound within one. */
enum { NO_DOMAIN = -1 };

/* Fills in the main ghost of each rank; a ghost is its own. No rank below `first_candidate` becomes one.
 * Needs 0 < ghosts < ranks, and that many candidates. */
void spread_ghosts(int ranks, const int *domains, int first_candidate, int ghosts, int *main_ghosts);
