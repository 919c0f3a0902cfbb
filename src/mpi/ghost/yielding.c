#include "mpi/ghost/yielding.h"

#include "mpi/ghost/demand.h"
#include "mpi/library.h"

static bool (*set_yielding)(bool); /* returns the former setting */
static bool is_chosen;

void yielding_start(void)
{
    *(void **)&set_yielding = library_symbol("opal_progress_set_yield_when_idle");
    is_chosen = set_yielding && set_yielding(false);
}

void yielding_follow_demand(void)
{
    if (is_chosen) set_yielding(demand_exists());
}

void yielding_stop(void)
{
    if (is_chosen) set_yielding(true);
}
