/* What an MPI library says of itself. A child loads it, and starts no MPI. */
#pragma once

#include "base/log.h"

#include <stdint.h>

struct mpi_version {
    char text[128];
};

/* Such as "Open MPI v5.0.8", in letters, digits, spaces and dots. Empty if it cannot be loaded by itself. */
struct mpi_version version_of_mpi(const char *mpi);

enum fit { FITS, DOES_NOT_FIT, FIT_UNKNOWN };

/* Whether a library of ours works on that MPI. If not, `why` may say more. */
enum fit fit_of(const char *library, const char *mpi, struct problem *why);

/* Tells one release or build of a library from another, wherever it lies. */
bool fingerprint_of(const char *path, uint64_t *fingerprint, struct problem *problem);
