#include "mpi/ghost/offload/operations.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/buffers.h"
#include "mpi/ghost/offload/queue.h"
#include "mpi/ghost/offload/shared_windows.h"

/* MPI may end a send of up to this size before it is received, and its ticket is then free. So the receiver's
 * ghost must not leave the data waiting under that tag. */
enum { LARGEST_EAGER_SIZE = 64 << 10 };

static int own_ghost(void)
{
    return crew.main_ghosts[crew.rank];
}

struct envelope envelope_to_self(const struct channel *channel, int source, int tag)
{
    return (struct envelope){channel->terms.context, source, tag, crew.rank};
}

bool is_addressable(const struct channel *channel, int peer, int tag, bool allows_wildcards)
{
    return ((peer >= 0 && peer < channel->size) || (allows_wildcards && peer == MPI_ANY_SOURCE)) &&
           ((tag >= 0 && tag <= highest_tag) || (allows_wildcards && tag == MPI_ANY_TAG));
}

static bool plan(struct operation *operation, struct call call, struct channel *channel,
                 struct envelope envelope)
{
    MPI_Count item_size, size;
    if (call.count < 0 || call.type == MPI_DATATYPE_NULL) return false;
    if (mpi.Type_size_x(call.type, &item_size) != MPI_SUCCESS) return false;
    if (__builtin_mul_overflow(item_size, call.count, &size)) return false;
    const bool suits_ghost =
        size >= channel->terms.hints.least_size && call.mode != MODE_BUFFERED && type_is_plain(call.type);
    const struct command command = {
        .kind = call.mode == MODE_RECEIVE ? COMMAND_RECEIVE : COMMAND_SEND,
        .rank = crew.rank,
        .envelope = envelope,
        .size = size,
        .address = suits_ghost ? address_in_ghost(call.buffer, (size_t)size) : NULL,
        .is_eager = call.mode == MODE_EAGER || call.mode == MODE_BUFFERED ||
                    (call.mode == MODE_STANDARD && size <= LARGEST_EAGER_SIZE),
        .is_synchronous = call.mode == MODE_SYNCHRONOUS,
    };
    *operation = (struct operation){call, channel, command, .request = MPI_REQUEST_NULL,
                                    .report_request = MPI_REQUEST_NULL};
    return true;
}

bool operation_plan(struct operation *operation, struct call call)
{
    struct channel *channel = channel_of(call.comm);
    if (!channel || !is_addressable(channel, call.peer, call.tag, call.mode == MODE_RECEIVE)) return false;
    /* The receiver's ghost is then the buffer. */
    if (call.mode == MODE_BUFFERED && program_has_scoped_buffer()) call.mode = MODE_EAGER;
    if (call.mode == MODE_RECEIVE)
        return plan(operation, call, channel, envelope_to_self(channel, call.peer, call.tag));
    return plan(
        operation, call, channel,
        (struct envelope){channel->terms.context, channel->rank, call.tag, channel->true_ranks[call.peer]});
}

bool operation_plan_claimed(struct operation *operation, struct call call, struct channel *channel,
                            int64_t claim)
{
    return plan(operation, call, channel,
                (struct envelope){{CLAIMED_FAMILY, claim}, MPI_ANY_SOURCE, MPI_ANY_TAG, crew.rank});
}

static int expect_report(struct operation *operation, MPI_Request *request)
{
    return mpi.Irecv(&operation->report, sizeof operation->report, MPI_BYTE, own_ghost(),
                     operation->ticket.tag, offload_world, request);
}

static int expect_data(struct operation *operation)
{
    struct call call = operation->call;
    if ((operation->staging = staging_make(call.type, operation->command.size))) {
        call.buffer = staging_bytes(operation->staging);
        call.count = (widest_count)operation->command.size;
        call.type = MPI_BYTE;
    }
    expect_report(operation, &operation->report_request);
    int error = mpi.WIDEST(Irecv)((void *)call.buffer, call.count, call.type, own_ghost(),
                                  operation->ticket.tag, offload_world, &operation->request);
    if (error == MPI_SUCCESS) return error;
    mpi.Cancel(&operation->report_request);
    mpi.Wait(&operation->report_request, MPI_STATUS_IGNORE);
    return error;
}

static int carry_data(struct operation *operation)
{
    const struct call *call = &operation->call;
    __auto_type send = call->mode == MODE_SYNCHRONOUS ? mpi.WIDEST(Issend)
                       : call->mode == MODE_BUFFERED  ? mpi.WIDEST(Ibsend)
                                                      : mpi.WIDEST(Isend);
    return send(call->buffer, call->count, call->type,
                crew.main_ghosts[operation->command.envelope.destination], operation->ticket.tag,
                offload_world, &operation->request);
}

int operation_begin(struct operation *operation)
{
    ticket_take(&operation->ticket);
    operation->command.ticket = operation->ticket.tag;
    int error = operation->command.address             ? expect_report(operation, &operation->request)
                : operation->call.mode == MODE_RECEIVE ? expect_data(operation)
                                                       : carry_data(operation);
    if (error == MPI_SUCCESS) {
        queue_put(&operation->command);
    } else {
        operation->request = MPI_REQUEST_NULL;
        ticket_return(&operation->ticket);
    }
    return error;
}

void report_to_status(const struct report *report, MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = report->source;
    status->MPI_TAG = report->tag;
    mpi.Status_set_elements_x(status, MPI_BYTE, report->size);
    mpi.Status_set_cancelled(status, report->outcome == OUTCOME_CANCELLED);
}

int operation_status(struct operation *operation, MPI_Status *status)
{
    mpi.Wait(&operation->report_request, MPI_STATUS_IGNORE); /* it was sent before the data */
    if (operation->call.mode != MODE_RECEIVE)
        operation->report = (struct report){OUTCOME_DONE, MPI_ANY_SOURCE, MPI_ANY_TAG, 0};
    if (operation->staging)
        staging_finish(operation->staging, operation->report.size, (void *)operation->call.buffer);
    operation->staging = NULL;
    report_to_status(&operation->report, status);
    return operation->report.outcome == OUTCOME_TRUNCATED ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

int operation_end(struct operation *operation, MPI_Status *status)
{
    int error = operation_status(operation, status);
    operation->request = MPI_REQUEST_NULL;
    ticket_return(&operation->ticket);
    return error;
}

int operation_run(struct operation *operation, MPI_Status *status)
{
    channel_retain(operation->channel); /* another thread may free the communicator */
    int error = operation_begin(operation);
    if (error == MPI_SUCCESS) {
        int wait_error = mpi.Wait(&operation->request, MPI_STATUS_IGNORE);
        error = operation_end(operation, status);
        if (error == MPI_SUCCESS) error = wait_error;
    }
    channel_raise(operation->channel, error);
    channel_release(operation->channel);
    return error;
}

/* A send is never cancelled, as in MPICH and Open MPI themselves. */
void operation_cancel(const struct operation *operation)
{
    struct command command = operation->command;
    command.kind = COMMAND_CANCEL;
    if (operation->call.mode == MODE_RECEIVE && operation->request != MPI_REQUEST_NULL) queue_put(&command);
}
