/* What the scenarios of point-to-point offloading share. They need an even number of ranks: each of the first
 * half sends to its partner in the second half, which is on the other host if there is one. */
#pragma once

#include "scenario.h"

#include <stddef.h>

/* In ints. LARGE is more than any MPI sends without a receive. */
enum { SMALL = 10, MEDIUM = 4 << 10, LARGE = 80 << 10, ARENA = 16 * LARGE };

extern bool is_sender;
extern int partner;

extern MPI_Comm comm; /* offloads */
extern int *mapped;   /* ARENA ints that the ghosts map */
extern int *unmapped; /* as many that they do not */

/* A scenario that has the above. */
#define OFFLOAD_SCENARIO(name) \
    static void name(void);    \
    SCENARIO(name)             \
    {                          \
        set_up();              \
        name();                \
        tear_down();           \
    }                          \
    static void name(void)

void set_up(void);
void tear_down(void);

/* Keys and values, and then NULL. */
MPI_Info info_of(const char *key, ...);
#define PROMISES "datatype_used", "predefined", "wildcard_used", "none"
/* These free the info. */
MPI_Comm world_with(MPI_Info info);
MPI_Comm node_with(MPI_Info info);

void fill(int *buffer, int count, int seed);
bool holds(const volatile int *buffer, int count, int seed);
void check_status(const MPI_Status *status, int source, int tag, int count);
int class_of(int error);

/* Fails by never ending unless a message reaches `mapped` while neither of its ranks is inside MPI. */
void move_while_outside(MPI_Comm through, int count);
