/* Which MPI a command uses, and which of Yonder's libraries go with it. */
#pragma once

#include "cli/mpi_cache.h"
#include "cli/mpi_family.h"

/* What the user has said. Each may be NULL. */
struct mpi_request {
    const struct family *family;
    const char *library;
    struct build_options build;
};

/* Completes `use`. `words` is the command, and may be empty. */
bool choose_mpi(char **words, const struct mpi_request *request, struct mpi_use *use,
                struct problem *problem);

/* The folder, on the heap, with the libraries for that MPI: an installed one, or else one in the cache. */
char *choose_libraries(const struct mpi_use *use, const struct mpi_request *request, struct problem *problem);
