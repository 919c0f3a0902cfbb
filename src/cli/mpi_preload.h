/* Puts Yonder's MPI library into LD_PRELOAD. */
#pragma once

#include "base/log.h"

/* Takes out Casper and any library of Yonder's for MPI. Returns whether a libcasper was there. */
bool preload_remove_engines(void);

/* `library` goes behind the user's own, so that profilers still come first, and ahead of any MPI. `mpi` is
 * the copy of the MPI that must be loaded with it, or NULL. */
bool preload_add(const char *library, const char *mpi, struct problem *problem);
