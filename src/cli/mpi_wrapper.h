/* An MPI's compiler wrapper, mpicc. Which MPI it belongs to is seen from what it links. */
#pragma once

#include "cli/mpi_elf.h"
#include "cli/mpi_family.h"

struct wrapper {
    char path[PATH_MAX];  /* absolute */
    const char *compiler; /* that it must be told to use, or NULL */
    struct mpi_use mpi;
};

/* By a path, or a name in PATH. */
bool wrapper_named(const char *name, struct wrapper *wrapper, struct problem *problem);

/* The one of that library. `named` is the user's choice, or NULL. */
bool wrapper_of_mpi(const struct mpi_use *mpi, const char *named, struct wrapper *wrapper,
                    struct problem *problem);

/* The first in PATH. */
bool wrapper_of_family(const struct family *family, struct wrapper *wrapper);
