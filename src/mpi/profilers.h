/* Profilers that the dynamic loader has put behind us, as it does with those that are linked with -l. Our
 * MPI_ functions hide theirs, and so hand each call on to them. They come back by the PMPI_ name. */
#pragma once

/* Once, before the others. */
void profilers_find(void);

/* A profiler's function of that name, in C or Fortran, or NULL. */
void *profiler_function(const char *name);

/* Names a profiler that has been left out, if there is one. */
void profilers_warn(void);
