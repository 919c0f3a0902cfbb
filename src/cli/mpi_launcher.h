/* The MPI whose launcher has started us. */
#pragma once

#include "cli/mpi_elf.h"
#include "cli/mpi_family.h"

/* Finds it only where it has a prefix of its own, as a module or a conda environment has. */
bool find_mpi_of_launcher(const struct family *family, struct mpi_use *use);
