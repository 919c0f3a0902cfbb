#include "mpi/ghost/partitioned.h"

#include "mpi/library.h"

#if defined(OPEN_MPI) && defined(HAS_MPI_Psend_init)
static void send_to_self(MPI_Comm self)
{
    char sent = 0, received;
    MPI_Request requests[2];
    if (mpi.Psend_init(&sent, 1, 1, MPI_CHAR, 0, 0, self, MPI_INFO_NULL, &requests[0]) != MPI_SUCCESS) return;
    mpi.Precv_init(&received, 1, 1, MPI_CHAR, 0, 0, self, MPI_INFO_NULL, &requests[1]);
    mpi.Startall(2, requests);
    mpi.Pready(0, requests[0]);
    mpi.Waitall(2, requests, MPI_STATUSES_IGNORE);
    mpi.Request_free(&requests[0]);
    mpi.Request_free(&requests[1]);
}

/* For a process's first partitioned message Open MPI duplicates the true world, in which the ghosts would
 * never join. So every process sends one now. */
void partitioned_start(void)
{
    MPI_Comm self;
    mpi.Comm_dup(MPI_COMM_SELF, &self);
    mpi.Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    send_to_self(self);
    mpi.Comm_free(&self);
}
#else
void partitioned_start(void)
{
}
#endif
