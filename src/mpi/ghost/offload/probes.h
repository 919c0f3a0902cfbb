/* Probes, which ask this rank's ghost. */
#pragma once

#include "mpi/ghost/offload/operations.h"

/* Plans the receive of a message from a matched probe, and uses up its handle. The caller then has a
 * reference to the operation's channel. Returns false if the call is for MPI itself. */
bool probe_redeem(struct operation *operation, struct call call, MPI_Message *handle);
