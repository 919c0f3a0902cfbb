/* The ghost engine: some ranks of each node are hidden from the program, and serve the others. */
#pragma once

#include <stdbool.h>

/* Whether CSP_NG is 0. May be asked before MPI starts. */
bool ghosts_are_switched_off(void);

/* The first collective over the true world, under either engine or none. Ends the job unless all ranks want
 * the same number of ghosts, or none of them has `wanted` this engine. */
void ghosts_agree_on_count(bool wanted);

/* As MPI_Init_thread. A ghost serves until the job ends, and exits. Elsewhere it sets `program_world` and the
 * hooks, that of MPI_Finalize among them. */
int ghosts_init(int *argc, char ***argv, int required, int *provided);
