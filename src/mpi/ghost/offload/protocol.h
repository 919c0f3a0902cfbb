/* How a message travels on a communicator that offloads.
 *
 * The receiver's ghost does all matching, so there is one order, whatever calls and buffers the two sides
 * use. Ranks give commands to their own ghost through a shared queue, and a ghost forwards a send's command
 * to the receiver's ghost as an offer.
 *
 * The data is an MPI message to the receiver's ghost, from its carrier: the sender's ghost if that maps the
 * buffer, and otherwise the sender. The receiver's ghost takes it straight into a buffer that it maps, and
 * otherwise passes it on. So only ranks deal with datatypes, and all that a rank waits for is a request of
 * MPI's own, which advances in any MPI call. */
#pragma once

#include "mpi/library.h"

#include <stddef.h>
#include <stdint.h>

/* A private duplicate of the true world. Its tags are OFFER_TAG and tickets. */
extern MPI_Comm offload_world;
enum { OFFER_TAG };
extern int highest_tag;

/* Names a communicator. */
struct context {
    int64_t family, member;
};

/* A matched probe moves its message to a context of this family, where only its own receive looks. */
enum { CLAIMED_FAMILY = -1 };

struct envelope {
    struct context context;
    int source, tag; /* as the program knows them; wildcards in a receive or a probe */
    int destination; /* in the true world */
};

enum command_kind { COMMAND_SEND, COMMAND_RECEIVE, COMMAND_PROBE, COMMAND_TRY_PROBE, COMMAND_CANCEL };

struct command {
    enum command_kind kind;
    int rank,
        ticket; /* who awaits the answer, and under which tag; in an offer, the data's carrier and tag */
    struct envelope envelope;
    MPI_Count size; /* in bytes */
    void *address;  /* of the buffer in the ghost; NULL if the rank moves the data */
    int64_t claim;  /* of a matched probe: the member of CLAIMED_FAMILY; otherwise 0 */
    bool is_eager;  /* the receiver's ghost takes the data without waiting for a receive */
    bool is_synchronous;
};

enum outcome { OUTCOME_DONE, OUTCOME_TRUNCATED, OUTCOME_CANCELLED, OUTCOME_NO_MESSAGE };

/* A ghost's answer. For a receive without an address, a second message follows with the data. */
struct report {
    enum outcome outcome;
    int source, tag;
    MPI_Count size;
};
