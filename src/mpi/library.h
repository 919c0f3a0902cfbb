/* The MPI library under us. Every entry point of it, by its MPI_ and its PMPI_ name, is one of our generated
 * wrappers, so our own code calls neither: it calls `mpi.Comm_rank` and so on. */
#pragma once

#include "calls.h"
#include "mpi/inline.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

/* MPI 5's standard ABI, which hides whose MPI it is, and has no Fortran handles. */
#if defined(MPI_ABI_VERSION) && !defined(MPICH) && !defined(OPEN_MPI)
#define STANDARD_ABI
#define MPI_Fint int
#endif

/* The library's own functions. */
extern struct mpi_calls mpi;

/* What the wrappers call: at first the library's functions. An engine replaces some while MPI starts. A hook
 * gets `program_world` where the program has said MPI_COMM_WORLD. */
extern struct mpi_calls hooks;

/* What the MPI_ names call: our PMPI_ wrappers, or a profiler's functions. */
extern struct mpi_calls entries;

extern atomic_bool library_is_prepared;
void library_prepare_once(void) __attribute__((cold));

/* Every wrapper starts with this. */
IN_EVERY_WRAPPER void library_prepare(void)
{
    if (!atomic_load_explicit(&library_is_prepared, memory_order_acquire)) library_prepare_once();
}

/* The world as the program sees it. */
extern MPI_Comm program_world;

IN_EVERY_WRAPPER MPI_Comm comm_behind(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD ? program_world : comm;
}

/* The names of the slots, in order. */
extern const char *const call_names[sizeof(struct mpi_calls) / sizeof(void (*)(void))];

/* A symbol of the MPI library itself, or NULL. */
void *library_symbol(const char *name);
/* Hands MPI_Pcontrol on, to a profiler or the MPI. */
int library_pcontrol(int level, va_list more);
/* Whether the MPI under us is of the series that we were built for. `yonder mpi` asks this. */
bool yonder_mpi_fits(void);
/* Ends the process with a message unless it has just the MPI that we were built for. */
void library_check(void);
