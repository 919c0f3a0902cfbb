#include "mpi/ghost/offload.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/mailboxes.h"
#include "mpi/ghost/offload/outbox.h"
#include "mpi/ghost/offload/queue.h"
#include "mpi/ghost/offload/requests.h"
#include "mpi/ghost/offload/transfers.h"

MPI_Comm offload_world;
int highest_tag;
struct mpi_calls before_offload;

static void start_in_rank(void)
{
    mpi.Comm_set_errhandler(offload_world,
                            MPI_ERRORS_RETURN); /* they are raised on the program's communicator */
    channels_start();
    before_offload = hooks;
    hook_constructors();
    hook_shared_windows();
    hook_messages();
    hook_buffers();
    hook_probes();
    hook_completions();
}

void offload_start(void)
{
    const int *bound;
    mpi.Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &(int){0});
    highest_tag = *bound;
    mpi.Comm_dup(crew.world, &offload_world);
    mpi.Comm_set_errhandler(offload_world, MPI_ERRORS_ARE_FATAL);
    queues_start();
    (crew.is_ghost ? mailboxes_start : start_in_rank)();
}

static void obey(const struct command *command)
{
    switch (command->kind) {
    case COMMAND_SEND: outbox_send(command); break;
    case COMMAND_CANCEL: mailbox_cancel(command); break;
    case COMMAND_RECEIVE:
    case COMMAND_PROBE:
    case COMMAND_TRY_PROBE: mailbox_post(command); break;
    }
}

bool offload_serve(void)
{
    const bool had_commands = queues_drain(obey);
    const bool had_offers = mailboxes_take_offers();
    return transfers_advance() || had_commands || had_offers;
}

void offload_stop(void)
{
    if (crew.is_ghost) {
        transfers_stop();
    } else {
        requests_stop();
        channels_stop();
    }
    queues_stop();
    mpi.Comm_free(&offload_world);
}
