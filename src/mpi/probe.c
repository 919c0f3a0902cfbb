/* That an MPI has sockets says nothing: they may lead to its launcher, or only set up a faster way, and those
 * that matter appear with the first message. So each node sends to the next, and counts what TCP brings. */
#include "mpi/probe.h"

#include "mpi/failure.h"
#include "mpi/library.h"
#include "mpi/sockets.h"

#include <stdlib.h>

/* An MPI may send short and long messages by different ways. The long one outweighs any other talk. */
enum { SHORT_MESSAGE = 1 << 10, LONG_MESSAGE = 128 << 10 };
/* An MPI may still be closing connections that it has made twice, and their counts go with them. */
enum { TRIES = 3 };

static bool arrives_on_sockets(MPI_Comm leaders, int size)
{
    int rank, count;
    mpi.Comm_rank(leaders, &rank);
    mpi.Comm_size(leaders, &count);
    char *buffers = must_allocate(2, (size_t)size);
    int64_t before = sockets_bytes_received();
    mpi.Barrier(leaders);
    mpi.Sendrecv(buffers, size, MPI_BYTE, (rank + 1) % count, 0, buffers + size, size, MPI_BYTE,
                 (rank + count - 1) % count, 0, leaders, MPI_STATUS_IGNORE);
    free(buffers);
    return sockets_bytes_received() - before >= size;
}

static bool holds_for_all(MPI_Comm comm, bool holds)
{
    int all;
    mpi.Allreduce(&(int){holds}, &all, 1, MPI_INT, MPI_LAND, comm);
    return all;
}

static bool try_size(MPI_Comm leaders, int size)
{
    for (int i = 0; i < TRIES; i++)
        if (holds_for_all(leaders, arrives_on_sockets(leaders, size))) return true;
    return false;
}

bool probe_finds_sockets(bool is_leader)
{
    MPI_Comm leaders;
    bool found = true;
    mpi.Comm_split(MPI_COMM_WORLD, is_leader ? 0 : MPI_UNDEFINED, 0, &leaders);
    if (is_leader) {
        found = try_size(leaders, SHORT_MESSAGE) && try_size(leaders, LONG_MESSAGE);
        mpi.Comm_free(&leaders);
    }
    return holds_for_all(MPI_COMM_WORLD, found);
}
