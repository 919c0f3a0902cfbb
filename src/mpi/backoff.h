/* What the progress thread does while the program makes its own progress. */
#pragma once

#include "mpi/inline.h"

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_uint backoff_polls;

/* For each call in which MPI polls for the program. Threads may lose a count. */
IN_EVERY_WRAPPER void backoff_count_poll(void)
{
    unsigned polls = atomic_load_explicit(&backoff_polls, memory_order_relaxed);
    atomic_store_explicit(&backoff_polls, polls + 1, memory_order_relaxed);
}

/* Whether those have lately come so often that a wake-up would not be sooner than the next. */
bool backoff_program_polls(void);

/* Sleeps until the turn is worth another try. */
void backoff_wait(void);
