/* What the MPI programs of bench/ share. Rank 0 prints lines of `name value unit`. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

extern int rank, ranks;

/* Starts MPI, with at least two ranks. */
void start(int *argc, char ***argv);
/* Ends the job unless it holds. */
void require(bool holds, const char *what);
/* Zeroed. */
void *allocate(size_t count, size_t size);

/* Seconds on the slowest rank, from a barrier. */
double time_together(void (*work)(void));
double median(double *values, int count);
void report(const char *name, double value, const char *unit);
