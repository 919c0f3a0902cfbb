/* Error handlers of communicators. */
#pragma once

#include "mpi/ghost/disguise/keyvals.h"

void errors_start(void);

/* What to give MPI in place of a handler's function, so that it gets the handle that the program knows. */
any_function *error_relay(any_function *function, bool takes_fortran_handle);
