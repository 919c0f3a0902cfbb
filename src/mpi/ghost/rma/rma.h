/* One-sided progress on windows from MPI_Win_allocate.
 *
 * A window's memory is shared with the ghosts of each node, who attach it to one dynamic window over the true
 * world: the channel. Operations go there, to a ghost. MPI sees a single endless epoch on the channel, so the
 * program's epochs are ours to keep. The program's handle is an ordinary window that carries no traffic. */
#pragma once

/* Both are collective over the true world. In the program's ranks the first installs hooks. */
void rma_start(void);
void rma_stop(void);

/* In a ghost's every poll. */
void rma_serve(void);
