/* The process set "mpi://WORLD" of MPI 4, which leaves out the ghosts like the world itself. */
#pragma once

/* Collective over the program's world. Ends the job if the program has already seen the ghosts in that set.
 */
void sessions_start(void);
