/* The thread engine: a thread that polls MPI while the program is elsewhere and there is work. */
#pragma once

#include "mpi/library.h"

/* Collective over the true world. */
void progress_start(void);
void progress_stop(void);

/* The program has started an operation that will apply `op` later, perhaps on our thread. */
void progress_note_deferred_op(MPI_Op op);
