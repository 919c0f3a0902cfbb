#include "mpi/ghost/disguise/environment.h"

#include "base/bytes.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* The universe of an oversubscribed job is smaller than its world. */
int universe_as_known(int size)
{
    int ghosts = crew.node_count * crew.ghost_count;
    return MAX(size - ghosts, MIN(size, crew.size - ghosts));
}

static void hide_ghosts_in(MPI_Info info)
{
    static const char *const keys[] = {"maxprocs", "soft"};
    char value[INFO_VALUE_SIZE];
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (!info_find(info, keys[i], value) || strtol(value, NULL, 10) != crew.size) continue;
        snprintf(value, sizeof value, "%d", crew.size - crew.node_count * crew.ghost_count);
        mpi.Info_set(info, keys[i], value);
    }
}

#ifdef HAS_MPI_Info_create_env
static int create_environment(int argc, char *argv[], MPI_Info *info)
{
    int status = mpi.Info_create_env(argc, argv, info);
    if (status == MPI_SUCCESS) hide_ghosts_in(*info);
    return status;
}
#endif

void environment_start(void)
{
    hide_ghosts_in(MPI_INFO_ENV);
#ifdef HAS_MPI_Info_create_env
    hooks.Info_create_env = create_environment;
#endif
}
