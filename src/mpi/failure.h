/* Faults after which a job cannot go on. */
#pragma once

#include "mpi/library.h"

#include <limits.h>
#include <stddef.h>

/* Prints one line, and exits without a call of MPI. */
_Noreturn void end_process(const char *why);
/* Prints one line and ends the job. For a fault that all ranks find, see end_job_together. */
_Noreturn void end_job(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Collective over the true world. If any rank has a complaint, the first of them prints it, and all end with
 * status 1. */
void end_job_together(const char *complaint);

enum { NO_RANK = INT_MAX };

/* Collective. The lowest rank on which `holds` is true, or NO_RANK. */
int first_rank_where(bool holds, MPI_Comm comm);

/* Zeroed. Ends the job if there is no memory. */
void *must_allocate(size_t count, size_t size);
