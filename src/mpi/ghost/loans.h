/* Shared segments that a rank lends to a ghost of its node, which maps them. */
#pragma once

#include "base/log.h"
#include "mpi/ghost/orders.h"

/* Waits until the ghost has mapped the segment, whose name must last that long. Returns the address that it
 * has in the ghost, or 0 with a problem. */
MPI_Aint loan_make(int ghost, const char *name, size_t size, struct problem *problem);
/* Waits until the ghost has unmapped it. */
void loan_end(int ghost, MPI_Aint address, size_t size);

/* In a ghost. */
void loans_serve(void);
