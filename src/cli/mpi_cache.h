/* The libraries that have been built for the user's MPIs, in the user's cache. */
#pragma once

#include "cli/mpi_elf.h"

struct build_options {
    const char *mpicc; /* or NULL */
    bool insists;      /* tries even if another process has just failed */
};

/* The folder, on the heap, with the libraries for that MPI. Builds them, or waits for the rank that does. */
char *cache_obtain(const struct mpi_use *mpi, const struct build_options *options, struct problem *problem);
