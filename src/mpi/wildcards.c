#include "mpi/wildcards.h"

#include "mpi/doorbell.h"
#include "mpi/library.h"

#if defined(HAS_MPIX_Async_start) || defined(STANDARD_ABI)

/* A probe that finds nothing then reads the network, and so may bring the message in itself. */
#ifdef HAS_MPIX_Async_start
static int end_at_once(MPIX_Async_thing task)
{
    (void)task;
    return MPIX_ASYNC_DONE;
}

/* A round of progress that ends a task goes no further. */
static void prepare_probe(void)
{
    mpi.MPIX_Async_start(end_at_once, NULL, MPIX_STREAM_NULL);
}
#else
/* The standard ABI has no such tasks. This leaves only what arrives between two probes. */
static void prepare_probe(void)
{
    mpi.Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}
#endif

/* MPI_Mrecv would give a truncation to the world's error handler. */
static int receive_c(void *buffer, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Status *status)
{
    MPI_Message message;
    MPI_Request request;
    if (source != MPI_ANY_SOURCE) return mpi.Recv_c(buffer, count, type, source, tag, comm, status);
    int error = mpi.Mprobe(source, tag, comm, &message, status);
    if (error == MPI_SUCCESS) error = mpi.Imrecv_c(buffer, count, type, &message, &request);
    return error == MPI_SUCCESS ? mpi.Wait(&request, status) : error;
}

static int start_receiving_c(void *buffer, MPI_Count count, MPI_Datatype type, int source, int tag,
                             MPI_Comm comm, MPI_Request *request)
{
    MPI_Message message;
    int found = 0;
    if (source == MPI_ANY_SOURCE) {
        prepare_probe();
        int error = mpi.Improbe(source, tag, comm, &found, &message, MPI_STATUS_IGNORE);
        if (error != MPI_SUCCESS) return error;
    }
    return found ? mpi.Imrecv_c(buffer, count, type, &message, request)
                 : mpi.Irecv_c(buffer, count, type, source, tag, comm, request);
}

static int receive(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                   MPI_Status *status)
{
    return source == MPI_ANY_SOURCE ? receive_c(buffer, count, type, source, tag, comm, status)
                                    : mpi.Recv(buffer, count, type, source, tag, comm, status);
}

static int start_receiving(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                           MPI_Request *request)
{
    return source == MPI_ANY_SOURCE ? start_receiving_c(buffer, count, type, source, tag, comm, request)
                                    : mpi.Irecv(buffer, count, type, source, tag, comm, request);
}

static bool spans_nodes(void)
{
    int size;
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    for (int rank = 0; rank < size; rank++)
        if (!doorbell_is_on_this_node(rank)) return true;
    return false;
}

void wildcards_start(void)
{
    if (!library_symbol("ucp_tag_recv_nbx") || !spans_nodes()) return;
    hooks.Recv = receive;
    hooks.Recv_c = receive_c;
    hooks.Irecv = start_receiving;
    hooks.Irecv_c = start_receiving_c;
}

#else

void wildcards_start(void)
{
}

#endif
