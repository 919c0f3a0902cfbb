/* What we know of a communicator that has hints. It hangs on the communicator as an attribute. */
#pragma once

#include "mpi/ghost/offload/hints.h"
#include "mpi/ghost/offload/protocol.h"

#include <stdatomic.h>

/* Hints on which the members have agreed, and the context that goes with them. */
struct terms {
    struct hints hints;
    struct context context;
};

struct channel {
    atomic_int references;
    _Atomic(MPI_Comm) comm; /* MPI_COMM_NULL once the program has freed it */
    struct terms terms;
    int rank, size;
    int *true_ranks; /* NULL unless it offloads */
    bool has_bequest;
    struct terms bequest; /* from MPI_Comm_set_info, for communicators derived later */
};

void channels_start(void);
void channels_stop(void);

/* NULL unless the communicator offloads. */
struct channel *channel_of(MPI_Comm comm);
bool comm_registers_memory(MPI_Comm comm);

/* A request may outlive its communicator. */
void channel_retain(struct channel *channel);
void channel_release(struct channel *channel);

/* Hands an error, if it is one, to the program's handler. Returns it. */
int channel_raise(const struct channel *channel, int error);

/* Collective over `child`, which has just been made from `parent`. `info` is NULL for calls that take no
 * hints. */
void channel_derive(MPI_Comm parent, const MPI_Info *info, MPI_Comm child);
/* Collective over `comm`. */
void channel_bequeath(MPI_Comm comm, MPI_Info info);
/* Around a non-blocking duplication, in which the members cannot confer. `child` is MPI_COMM_NULL if it
 * failed. */
void channel_begin_duplicate(MPI_Comm parent);
void channel_end_duplicate(MPI_Comm child);
