/* What the program has printed before MPI_Init, and still lies in the buffer of standard output. A ghost
 * must not repeat it, yet MPICH flushes that buffer while it starts, before the ghosts are chosen. */
#pragma once

/* Takes it out of the buffer. */
void early_output_hold(void);
/* Puts it back, in a process that is no ghost. */
void early_output_release(void);
