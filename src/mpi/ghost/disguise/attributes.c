#include "mpi/ghost/disguise/attributes.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/disguise.h"
#include "mpi/ghost/disguise/environment.h"
#include "mpi/ghost/disguise/world.h"

static int world_key; /* marks the program's world and its duplicates */
static int flavor_key;

static bool is_predefined(int key)
{
    return key == MPI_TAG_UB || key == MPI_HOST || key == MPI_IO || key == MPI_WTIME_IS_GLOBAL ||
           key == MPI_APPNUM || key == MPI_UNIVERSE_SIZE || key == MPI_LASTUSEDCODE;
}

static bool is_duplicate_of_world(MPI_Comm comm)
{
    int found = 0;
    if (comm && comm != MPI_COMM_NULL) mpi.Comm_get_attr(comm, world_key, &(void *){0}, &found);
    return found;
}

/* A duplicate of the true world shows just what the MPI lets duplicates inherit. */
MPI_Comm attribute_holder(MPI_Comm comm, int key)
{
    if (!world_is_disguised() || !is_predefined(key)) return comm;
    if (comm == program_world) return MPI_COMM_WORLD;
    return is_duplicate_of_world(comm) ? crew.world : comm;
}

static int get_comm_attribute(MPI_Comm comm, int key, void *value, int *found)
{
    static _Atomic int universe;
    int status = mpi.Comm_get_attr(attribute_holder(comm, key), key, value, found);
    if (status != MPI_SUCCESS || key != MPI_UNIVERSE_SIZE || !*found) return status;
    universe = universe_as_known(**(const int **)value);
    *(void **)value = (void *)&universe;
    return status;
}

void disguise_as_allocated(MPI_Win win)
{
    static int allocated = MPI_WIN_FLAVOR_ALLOCATE;
    mpi.Win_set_attr(win, flavor_key, &allocated);
}

void disguise_as_shared(MPI_Win win)
{
    static int shared = MPI_WIN_FLAVOR_SHARED;
    mpi.Win_set_attr(win, flavor_key, &shared);
}

const int *disguised_flavor(MPI_Win win)
{
    int found = 0, *flavor;
    if (world_is_disguised()) mpi.Win_get_attr(win, flavor_key, &flavor, &found);
    return found ? flavor : NULL;
}

static int get_window_attribute(MPI_Win win, int key, void *value, int *found)
{
    int status = mpi.Win_get_attr(win, key, value, found);
    const int *flavor = status == MPI_SUCCESS && key == MPI_WIN_CREATE_FLAVOR ? disguised_flavor(win) : NULL;
    if (flavor) *(const int **)value = flavor;
    return status;
}

void attributes_start(void)
{
    mpi.Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &world_key, NULL);
    mpi.Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &flavor_key, NULL);
    mpi.Comm_set_attr(program_world, world_key, NULL);
    hooks.Comm_get_attr = hooks.Attr_get = get_comm_attribute;
    hooks.Win_get_attr = get_window_attribute;
}
