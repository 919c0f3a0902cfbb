/* When and how a ghost's process ends. It has run the program up to MPI_Init, but is none of its ranks. */
#pragma once

/* Before MPI first starts, so that the program's exit handlers can be told from MPI's. */
void lifetime_prepare(void);

/* Collective over the true world. From here on a ghost ignores signals, which are meant for the program, and
 * ends when all the ranks of its node have. */
void lifetime_start(void);

/* In a rank, after MPI has ended: its ghosts are about to exit by themselves. */
void lifetime_note_proper_end(void);
/* In a ghost, after MPI has ended. */
_Noreturn void lifetime_end_ghost(void);
