/* ghost_sessions before|across|after: when a session is used, as against MPI_Init and MPI_Finalize. */
#include "scenario.h"

#include <stdio.h>
#include <string.h>

#ifdef HAS_SESSIONS
static void use(MPI_Session session)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Win win;
    int *counter;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, comm, &counter, &win);
    *counter = 0;
    MPI_Win_fence(0, win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    if (rank == 0) printf("%d ranks\n", *counter);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

int main(int argc, char **argv)
{
    bool is_after = strcmp(argv[1], "after") == 0;
    int finalized;
    MPI_Session session = MPI_SESSION_NULL;
    if (!is_after) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (strcmp(argv[1], "before") == 0) MPI_Group_from_session_pset(session, "mpi://WORLD", &(MPI_Group){0});
    MPI_Init(&argc, &argv);
    MPI_Finalize();
    MPI_Finalized(&finalized);
    CHECK(finalized);
    if (is_after) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    use(session);
    return MPI_Session_finalize(&session);
}
#else
int main(void)
{
    puts("no sessions");
}
#endif
