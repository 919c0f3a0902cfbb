#include "mpi/ghost/disguise/sessions.h"

#include "base/containers.h"
#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/disguise/world.h"

#ifdef HAS_MPI_Session_init
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static atomic_bool has_seen_ghosts;
static atomic_int users = 1; /* the open sessions, and the world until MPI_Finalize */
static int (*last_step)(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct session {
    MPI_Session handle;
    struct session *next;
} * sessions;

static int drop_user(void)
{
    return --users == 0 ? last_step() : MPI_SUCCESS;
}

static void remember(MPI_Session handle)
{
    struct session *session = must_allocate(1, sizeof *session);
    session->handle = handle;
    HOLDING(&lock);
    LL_PREPEND(sessions, session);
    users++;
}

static bool forget(MPI_Session handle)
{
    struct session *session;
    HOLDING(&lock);
    LL_SEARCH_SCALAR(sessions, session, handle, handle);
    if (!session) return false;
    LL_DELETE(sessions, session);
    free(session);
    return true;
}

void sessions_close_all(void)
{
    for (struct session *session = sessions; session; session = session->next)
        mpi.Session_finalize(&session->handle);
}

int sessions_open(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    if (users == 0)
        end_process("the program starts a session after MPI_Finalize, when the ghosts have left; start it "
                    "before that, or run without ghosts");
    int status = mpi.Session_init(info, handler, session);
    if (status == MPI_SUCCESS) remember(*session);
    return status;
}

static int close_session(MPI_Session *session)
{
    MPI_Session handle = session ? *session : MPI_SESSION_NULL;
    int status = mpi.Session_finalize(session);
    return status == MPI_SUCCESS && forget(handle) ? drop_user() : status;
}

static int say_finalized(int *flag)
{
    int status = mpi.Finalized(flag);
    if (status == MPI_SUCCESS) *flag = 1;
    return status;
}

int sessions_end_with(int (*end)(void))
{
    last_step = end;
    if (users > 1) hooks.Finalized = say_finalized;
    return drop_user();
}

/* Groups of different sessions must not be combined. */
static MPI_Group ghosts_in(MPI_Session session)
{
    MPI_Group all, ghosts;
    mpi.Group_from_session_pset(session, "mpi://WORLD", &all);
    mpi.Group_incl(all, crew.node_count * crew.ghost_count, crew_all_ghosts(), &ghosts);
    mpi.Group_free(&all);
    return ghosts;
}

static int group_from_set(MPI_Session session, const char *set, MPI_Group *group)
{
    int status = mpi.Group_from_session_pset(session, set, group);
    if (status != MPI_SUCCESS || strcasecmp(set, "mpi://SELF") == 0) return status;
    if (!world_is_disguised()) {
        has_seen_ghosts = true;
        return status;
    }
    MPI_Group whole = *group, ghosts = ghosts_in(session);
    status = mpi.Group_difference(whole, ghosts, group);
    mpi.Group_free(&whole);
    mpi.Group_free(&ghosts);
    return status;
}

static int describe_set(MPI_Session session, const char *set, MPI_Info *info)
{
    MPI_Group group;
    char text[16];
    int size, status = mpi.Session_get_pset_info(session, set, info);
    if (status == MPI_SUCCESS) status = group_from_set(session, set, &group);
    if (status != MPI_SUCCESS) return status;
    mpi.Group_size(group, &size);
    mpi.Group_free(&group);
    snprintf(text, sizeof text, "%d", size);
    return mpi.Info_set(*info, "mpi_size", text);
}

/* A session may come before MPI_Init. */
__attribute__((constructor(102))) static void hook_sessions(void)
{
    hooks.Group_from_session_pset = group_from_set;
    hooks.Session_finalize = close_session;
}

void sessions_start(void)
{
    int rank, first = first_rank_where(has_seen_ghosts, program_world);
    mpi.Comm_rank(program_world, &rank);
    if (first == rank)
        end_job("the program took a process set such as mpi://WORLD before MPI_Init, so it counts on ranks "
                "that are now ghosts; call MPI_Init first, or run without ghosts");
    if (first != NO_RANK) mpi.Barrier(program_world); /* until that rank has ended the job */
    hooks.Session_get_pset_info = describe_set;
}
#else
void sessions_close_all(void)
{
}

void sessions_start(void)
{
}

int sessions_end_with(int (*end)(void))
{
    return end();
}
#endif
