/* Windows of `long` cells for the scenarios. */
#pragma once

#include "scenario.h"

#include <stddef.h>

enum { CELLS = 64 };

struct cells {
    MPI_Win win;
    long *own;
};

/* Zeroed everywhere on return. The key may be NULL. */
struct cells cells_make(MPI_Comm comm, int count, const char *key, const char *value);
/* CELLS of them on each rank of the world. */
struct cells cells_default(void);

/* Under a lock on this rank of the world. */
long cell_read(struct cells cells, int index);
/* Each a whole epoch. */
void cell_put(MPI_Win win, int target, int index, long value);
long cell_add(MPI_Win win, int target, int index, long value);

bool is_served(MPI_Win win);
MPI_Group group_of_one(int member);
int next_rank(void);
int previous_rank(void);

/* The holder of a lock lets a contender try, and takes its time before it unlocks. */
void hold_against(int contender);
/* The contender, once it has the lock: fails if the holder had not finished. */
void check_holder_has_finished(void);
