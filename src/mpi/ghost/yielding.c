#include "mpi/ghost/yielding.h"

#include "mpi/library.h"

static bool (*set_yielding)(bool); /* returns the former setting */
static bool is_chosen;

void yielding_start(void)
{
    *(void **)&set_yielding = library_symbol("opal_progress_set_yield_when_idle");
    is_chosen = set_yielding && set_yielding(false);
}

void yielding_allow(bool allowed)
{
    if (is_chosen) set_yielding(allowed);
}
