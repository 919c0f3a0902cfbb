#include "mpi/ghost/engine.h"

#include "mpi/library.h"

bool ghosts_are_switched_off(void)
{
    return false;
}

void ghosts_start(void)
{
    end_job_together("the ghost engine is not built");
}
