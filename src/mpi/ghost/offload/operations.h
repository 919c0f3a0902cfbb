/* A rank's sends and receives on a communicator that offloads. */
#pragma once

#include "mpi/ghost/offload/chain.h"
#include "mpi/ghost/offload/channels.h"
#include "mpi/ghost/offload/datatypes.h"
#include "mpi/ghost/offload/tickets.h"

enum mode {
    MODE_RECEIVE,
    MODE_STANDARD,
    MODE_SYNCHRONOUS,
    MODE_BUFFERED,
    MODE_EAGER, /* a send that needs no receive to end, since the receiver's ghost keeps the data */
};

/* The program's arguments. */
struct call {
    enum mode mode;
    const void *buffer;
    widest_count count;
    MPI_Datatype type;
    int peer, tag;
    MPI_Comm comm;
};

struct operation {
    struct call call;
    struct channel *channel;
    struct command command;
    struct ticket ticket;
    MPI_Request request;        /* its last step; MPI_REQUEST_NULL while it is not under way */
    MPI_Request report_request; /* of a receive whose last step brings the data */
    struct report report;
    struct staging *staging;
};

/* What a receive or a probe of this rank asks for. */
struct envelope envelope_to_self(const struct channel *channel, int source, int tag);
/* False for bad arguments, and for MPI_PROC_NULL. */
bool is_addressable(const struct channel *channel, int peer, int tag, bool allows_wildcards);

/* Returns false if the call is for MPI itself. */
bool operation_plan(struct operation *operation, struct call call);
/* The same for the receive of a message that a probe has claimed; `call` has no peer, tag or communicator. */
bool operation_plan_claimed(struct operation *operation, struct call call, struct channel *channel,
                            int64_t claim);

/* These three return an error without raising it. The other two are for when `request` has completed. */
int operation_begin(struct operation *operation);
int operation_status(struct operation *operation, MPI_Status *status);
int operation_end(struct operation *operation, MPI_Status *status);

/* From beginning to end. Raises its error. */
int operation_run(struct operation *operation, MPI_Status *status);
void operation_cancel(const struct operation *operation);

/* Leaves MPI_ERROR alone. */
void report_to_status(const struct report *report, MPI_Status *status);
