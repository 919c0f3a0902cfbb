/* Takes the process set of the world before MPI_Init has hidden the ghosts. */
#include <mpi.h>

int main(int argc, char **argv)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
#endif
    MPI_Init(&argc, &argv);
    return MPI_Finalize();
}
