/* The program's keys for attributes of communicators. MPI calls our callbacks, and they call the program's
 * with the handle that it knows. */
#pragma once

#include "mpi/library.h"

/* Of any language. */
typedef void any_function(void);

struct key_callbacks {
    any_function *copy, *delete;
    any_function *copy_proxy, *delete_proxy; /* through which MPICH calls those of other languages */
};

void keyvals_start(void);

/* Replaces what is known of an earlier key with that number. */
void keyval_remember(int key, struct key_callbacks callbacks);
/* All NULL for a key that is not the program's. */
struct key_callbacks keyval_callbacks(int key);

/* After an attribute has been set. */
void keyval_note_set(MPI_Comm comm, int key);

/* Of MPI_COMM_SELF or `program_world`, the newest first, as MPI_Finalize would. */
void keyvals_delete_attributes(MPI_Comm comm);
