/* Ways to see, with no MPI call, that data has moved. */
#pragma once

#include "scenario.h"

/* Far more ints than any MPI sends at once. */
enum { LARGE = 1 << 19 };

/* On the heap: first, first + step, and so on. */
int *series(int count, int first, int step);
void await_series(const volatile int *values, int count, int first, int step);

/* A barrier. */
void meet_outside(void);
/* Ranks pass between these two in order, so that none is inside MPI while a later one is. */
void await_earlier_ranks(void);
void admit_next_rank(void);
