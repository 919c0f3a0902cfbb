#include "mpi/ghost/offload/buffers.h"

#include "mpi/ghost/offload/chain.h"

#include <stdatomic.h>

static atomic_bool has_attached;

bool program_has_scoped_buffer(void)
{
    return has_attached;
}

#ifdef HAS_MPI_Comm_attach_buffer
#define NOTING(name, object_type, size_type)                          \
    static int name(object_type object, void *buffer, size_type size) \
    {                                                                 \
        has_attached = true;                                          \
        return before_offload.name(object, buffer, size);             \
    }

NOTING(Comm_attach_buffer, MPI_Comm, int)
NOTING(Session_attach_buffer, MPI_Session, int)
#ifdef HAS_MPI_Comm_attach_buffer_c
NOTING(Comm_attach_buffer_c, MPI_Comm, MPI_Count)
NOTING(Session_attach_buffer_c, MPI_Session, MPI_Count)
#endif
#endif

void hook_buffers(void)
{
#ifdef HAS_MPI_Comm_attach_buffer
    hooks.Comm_attach_buffer = Comm_attach_buffer;
    hooks.Session_attach_buffer = Session_attach_buffer;
#endif
#ifdef HAS_MPI_Comm_attach_buffer_c
    hooks.Comm_attach_buffer_c = Comm_attach_buffer_c;
    hooks.Session_attach_buffer_c = Session_attach_buffer_c;
#endif
}
