#include "mpi/ghost/offload/outbox.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/tickets.h"
#include "mpi/ghost/offload/transfers.h"

#include <stdlib.h>

struct errand {
    struct ticket ticket;
    int sender, sender_ticket;
};

static void report_back(void *argument)
{
    struct errand *errand = argument;
    const struct report report = {.outcome = OUTCOME_DONE};
    transfer_note(&report, sizeof report, errand->sender, errand->sender_ticket);
    ticket_return(&errand->ticket);
    free(errand);
}

/* Returns the data's tag. */
static int carry(const struct command *command, int far_ghost)
{
    struct errand *errand = must_allocate(1, sizeof *errand);
    errand->sender = command->rank;
    errand->sender_ticket = command->ticket;
    ticket_take(&errand->ticket);
    transfer_send((struct transfer){command->address, command->size, far_ghost, errand->ticket.tag,
                                    command->is_synchronous, .may_idle = true, report_back, errand});
    return errand->ticket.tag;
}

void outbox_send(const struct command *command)
{
    const int far_ghost = crew.main_ghosts[command->envelope.destination];
    struct command offer = *command;
    if (command->address) {
        offer.rank = crew.rank;
        offer.ticket = carry(command, far_ghost);
    }
    transfer_note(&offer, sizeof offer, far_ghost, OFFER_TAG);
}
