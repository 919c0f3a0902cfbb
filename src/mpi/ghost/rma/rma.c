#include "mpi/ghost/rma/rma.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/rma/channel.h"
#include "mpi/ghost/rma/locks.h"
#include "mpi/ghost/rma/window.h"

void rma_start(void)
{
    channel_start();
    if (crew.is_ghost) return;
    hook_allocation();
    hook_operations();
    hook_passive_epochs();
    hook_active_epochs();
}

void rma_stop(void)
{
    channel_stop();
}

void rma_serve(void)
{
    locks_review();
}
