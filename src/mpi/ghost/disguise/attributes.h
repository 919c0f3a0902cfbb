/* The predefined attributes of communicators and windows. */
#pragma once

#include "mpi/library.h"

#include <stddef.h>

void attributes_start(void);

/* The communicator to ask for an attribute of `comm`. */
MPI_Comm attribute_holder(MPI_Comm comm, int key);
/* NULL for a window that has no disguise. */
const int *disguised_flavor(MPI_Win win);
