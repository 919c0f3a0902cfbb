/* Builds Yonder's libraries for an MPI, from the kit in the installed tree. */
#pragma once

#include "cli/mpi_elf.h"

#define KIT_PART "libexec/yonder/mpi-kit/"
#define THREAD_LIBRARY "libyonder-mpi.so"
#define CASPER_LIBRARY "libcasper.so"

/* Whether both libraries are there. */
bool build_is_in(const char *folder);

/* Makes `folder` appear whole, or not at all. Its parent must exist. `mpicc` is the user's choice, or NULL.
 */
bool build_into(const char *folder, const struct mpi_use *mpi, const char *mpicc, struct problem *problem);
