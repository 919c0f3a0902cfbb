/* The hooks that offloading installs in a rank. */
#pragma once

#include "mpi/library.h"

/* Those that were there before. They get whatever is not ours, and bad arguments, for MPI's own errors. */
extern struct mpi_calls before_offload;

void hook_constructors(void);
void hook_shared_windows(void);
void hook_messages(void);
void hook_buffers(void);
void hook_probes(void);
void hook_completions(void);

/* MPI 4 has a second form of many calls, for large counts. */
#if MPI_VERSION >= 4
#define WIDEST(name) name##_c
typedef MPI_Count widest_count;
#else
#define WIDEST(name) name
typedef int widest_count;
#endif
