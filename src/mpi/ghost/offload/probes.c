#include "mpi/ghost/offload/probes.h"

#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/queue.h"

#include <stdlib.h>

/* A message that a matched probe has set aside in the ghost. */
struct claim {
    MPI_Message handle;
    struct channel *channel;
    int64_t number;
    struct claim *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct claim *claims;
static atomic_int claim_count; /* spares other programs the lock */

/* Only MPI can make a handle, so this is that of an empty message to ourselves. */
static MPI_Message make_handle(int tag)
{
    MPI_Request send;
    MPI_Message handle;
    mpi.Isend(NULL, 0, MPI_BYTE, crew.rank, tag, offload_world, &send);
    mpi.Mprobe(crew.rank, tag, offload_world, &handle, MPI_STATUS_IGNORE);
    mpi.Request_free(&send);
    return handle;
}

static MPI_Message keep_claim(struct channel *channel, const struct command *probe)
{
    struct claim *claim = must_allocate(1, sizeof *claim);
    *claim = (struct claim){.handle = make_handle(probe->ticket), .channel = channel, .number = probe->claim};
    channel_retain(channel);
    HOLDING(&lock);
    DL_APPEND(claims, claim);
    claim_count++;
    return claim->handle;
}

bool probe_redeem(struct operation *operation, struct call call, MPI_Message *handle)
{
    struct claim *claim;
    if (!claim_count || !handle) return false;
    HOLDING(&lock);
    DL_SEARCH_SCALAR(claims, claim, handle, *handle);
    if (!claim || !operation_plan_claimed(operation, call, claim->channel, claim->number)) return false;
    DL_DELETE(claims, claim);
    claim_count--;
    free(claim);
    mpi.Mrecv(NULL, 0, MPI_BYTE, handle, MPI_STATUS_IGNORE);
    return true;
}

/* It waits unless there is a `flag`, and claims the message if there is a `handle`. */
static int ask_ghost(struct channel *channel, int source, int tag, int *flag, MPI_Message *handle,
                     MPI_Status *status)
{
    static _Atomic int64_t last_claim;
    struct ticket ticket;
    struct report report;
    ticket_take(&ticket);
    const struct command probe = {flag ? COMMAND_TRY_PROBE : COMMAND_PROBE, crew.rank, ticket.tag,
                                  envelope_to_self(channel, source, tag), .claim = handle ? ++last_claim : 0};
    queue_put(&probe);
    mpi.Recv(&report, sizeof report, MPI_BYTE, crew.main_ghosts[crew.rank], ticket.tag, offload_world,
             MPI_STATUS_IGNORE);
    const bool found = report.outcome == OUTCOME_DONE;
    if (flag) *flag = found;
    if (found) report_to_status(&report, status);
    if (handle) *handle = found ? keep_claim(channel, &probe) : MPI_MESSAGE_NULL;
    ticket_return(&ticket);
    return MPI_SUCCESS;
}

static struct channel *channel_to_probe(MPI_Comm comm, int source, int tag)
{
    struct channel *channel = channel_of(comm);
    return channel && is_addressable(channel, source, tag, true) ? channel : NULL;
}

static int probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct channel *channel = channel_to_probe(comm, source, tag);
    if (!channel) return before_offload.Probe(source, tag, comm, status);
    return ask_ghost(channel, source, tag, NULL, NULL, status);
}

static int try_probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    struct channel *channel = channel_to_probe(comm, source, tag);
    if (!channel || !flag) return before_offload.Iprobe(source, tag, comm, flag, status);
    return ask_ghost(channel, source, tag, flag, NULL, status);
}

static int matched_probe(int source, int tag, MPI_Comm comm, MPI_Message *handle, MPI_Status *status)
{
    struct channel *channel = channel_to_probe(comm, source, tag);
    if (!channel || !handle) return before_offload.Mprobe(source, tag, comm, handle, status);
    return ask_ghost(channel, source, tag, NULL, handle, status);
}

static int try_matched_probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *handle,
                             MPI_Status *status)
{
    struct channel *channel = channel_to_probe(comm, source, tag);
    if (!channel || !flag || !handle) return before_offload.Improbe(source, tag, comm, flag, handle, status);
    return ask_ghost(channel, source, tag, flag, handle, status);
}

void hook_probes(void)
{
    hooks.Probe = probe;
    hooks.Iprobe = try_probe;
    hooks.Mprobe = matched_probe;
    hooks.Improbe = try_matched_probe;
}
