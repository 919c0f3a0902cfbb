/* The MPI library under us. Every entry point of it, by its MPI_ and its PMPI_ name, is one of our generated
 * wrappers, so our own code calls neither: it calls `mpi.Comm_rank` and so on. */
#pragma once

#include "calls.h"

#include <stdbool.h>

/* The library's own functions. */
extern struct mpi_calls mpi;

/* What the wrappers call: at first the library's functions. An engine replaces some while MPI starts. A hook
 * gets `program_world` where the program has said MPI_COMM_WORLD. */
extern struct mpi_calls hooks;

/* The world as the program sees it. */
extern MPI_Comm program_world;

static inline MPI_Comm comm_behind(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD ? program_world : comm;
}

/* The names of the slots, in order. */
extern const char *const call_names[sizeof(struct mpi_calls) / sizeof(void (*)(void))];

/* A symbol of the MPI library itself, or NULL. */
void *library_symbol(const char *name);
/* Ends the process with a message unless it has just the MPI that we were built for. */
void library_check(void);
