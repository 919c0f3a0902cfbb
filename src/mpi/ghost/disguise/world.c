#include "mpi/ghost/disguise/world.h"

#include "mpi/ghost/disguise.h"
#include "mpi/ghost/disguise/attributes.h"
#include "mpi/ghost/disguise/environment.h"
#include "mpi/ghost/disguise/errors.h"
#include "mpi/ghost/disguise/keyvals.h"
#include "mpi/ghost/disguise/sessions.h"

static MPI_Fint fortran_true_world, fortran_program_world;

MPI_Fint fortran_comm_as_known(MPI_Fint comm)
{
    return comm == fortran_program_world ? fortran_true_world : comm;
}

static MPI_Fint fortran_handle(MPI_Comm comm)
{
#ifdef STANDARD_ABI
    return mpi.Comm_toint(comm);
#elif defined(MPI_Comm_c2f)
    return MPI_Comm_c2f(comm);
#else
    return mpi.Comm_c2f(comm);
#endif
}

/* The ghosts must end too. */
static int abort_job(MPI_Comm comm, int code)
{
    return mpi.Abort(comm_as_known(comm), code);
}

void disguise_start(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    mpi.Comm_get_name(MPI_COMM_WORLD, name, &(int){0});
    mpi.Comm_set_name(program_world, name);
    fortran_true_world = fortran_handle(MPI_COMM_WORLD);
    fortran_program_world = fortran_handle(program_world);
    hooks.Abort = abort_job;
    errors_start();
    attributes_start();
    keyvals_start();
    environment_start();
    sessions_start();
}

int disguise_stop(int (*end)(void))
{
    keyvals_delete_attributes(MPI_COMM_SELF);
#if !defined(OPEN_MPI) || OMPI_MAJOR_VERSION < 5 /* which leaves those of its world alone */
    keyvals_delete_attributes(program_world);
#endif
    return sessions_end_with(end);
}
