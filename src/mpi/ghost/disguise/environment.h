/* The numbers of processes that MPI tells of outside any group. */
#pragma once

#include "mpi/library.h"

/* Takes the ghosts out of MPI_INFO_ENV. */
void environment_start(void);

/* MPI_UNIVERSE_SIZE without them. */
int universe_as_known(int size);
