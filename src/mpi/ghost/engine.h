/* The ghost engine: some ranks of each node are hidden from the program, and serve the others. */
#pragma once

#include <stdbool.h>

/* Whether CSP_NG is 0. May be asked before MPI starts. */
bool ghosts_are_switched_off(void);

/* Collective over the true world, once MPI has started. In a ghost it serves until the job ends, and exits.
 * Elsewhere it sets `program_world` and the hooks, that of MPI_Finalize among them. */
void ghosts_start(void);
