#include "mpi/ghost/disguise/sessions.h"

#include "mpi/failure.h"
#include "mpi/ghost/disguise/world.h"

#if MPI_VERSION >= 4
#include <stdio.h>
#include <strings.h>

static bool has_seen_true_world;

static bool names_world(const char *set)
{
    return strcasecmp(set, "mpi://WORLD") == 0;
}

static int group_from_set(MPI_Session session, const char *set, MPI_Group *group)
{
    int status = mpi.Group_from_session_pset(session, set, group);
    if (status != MPI_SUCCESS || !names_world(set)) return status;
    if (!world_is_disguised()) {
        has_seen_true_world = true;
        return status;
    }
    MPI_Group whole = *group, visible;
    mpi.Comm_group(program_world, &visible);
    status = mpi.Group_intersection(whole, visible, group);
    mpi.Group_free(&whole);
    mpi.Group_free(&visible);
    return status;
}

static int describe_set(MPI_Session session, const char *set, MPI_Info *info)
{
    int size, status = mpi.Session_get_pset_info(session, set, info);
    if (status != MPI_SUCCESS || !names_world(set)) return status;
    char text[16];
    mpi.Comm_size(program_world, &size);
    snprintf(text, sizeof text, "%d", size);
    return mpi.Info_set(*info, "mpi_size", text);
}

/* A session may come before MPI_Init. */
__attribute__((constructor(102))) static void hook_groups(void)
{
    hooks.Group_from_session_pset = group_from_set;
}

void sessions_start(void)
{
    int rank, first = first_rank_where(has_seen_true_world, program_world);
    mpi.Comm_rank(program_world, &rank);
    if (first == rank)
        end_job("the program took the process set mpi://WORLD before MPI_Init, so it counts on ranks that "
                "are now ghosts; call MPI_Init first, or run without ghosts");
    if (first != NO_RANK) mpi.Barrier(program_world); /* until that rank has ended the job */
    hooks.Session_get_pset_info = describe_set;
}
#else
void sessions_start(void)
{
}
#endif
