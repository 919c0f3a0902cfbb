/* The info keys of MPI_Win_allocate. */
#pragma once

#include "mpi/library.h"

enum epoch_kind {
    USES_LOCK = 1 << 0,
    USES_LOCK_ALL = 1 << 1,
    USES_FENCE = 1 << 2,
    USES_PSCW = 1 << 3,
};

struct window_hints {
    bool is_async;            /* async_config */
    bool no_local_load_store; /* the key of that name */
    unsigned epochs;          /* epochs_used */
    char name[64];            /* win_name */
};

struct window_hints window_hints_read(MPI_Info info);
/* Adds the keys, with the values that are in force. */
void window_hints_write(const struct window_hints *hints, MPI_Info info);

enum { EPOCHS_TEXT_SIZE = sizeof "lock|lockall|fence|pscw" };
const char *epochs_text(unsigned epochs, char text[EPOCHS_TEXT_SIZE]);
