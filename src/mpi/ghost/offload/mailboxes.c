#include "mpi/ghost/offload/mailboxes.h"

#include "base/containers.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/transfers.h"
#include "mpi/ghost/orders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OFFERS_AT_ONCE = 64 }; /* then the ghost's other work has its turn */

struct message {
    struct command offer, receive;
    bool is_matched, has_arrived;
    void *copy; /* unless the data goes straight to its place */
    struct message *prev, *next;
};

struct posting {
    struct command command;
    struct posting *prev, *next;
};

/* By rank. Both lists have the oldest first. */
static struct mailbox {
    struct message *unmatched;
    struct posting *postings;
} * mailboxes;

static void answer(const struct command *command, struct report report)
{
    transfer_note(&report, sizeof report, command->rank, command->ticket);
}

static void discard(void *argument)
{
    struct message *message = argument;
    free(message->copy);
    free(message);
}

static void deliver(struct message *message)
{
    const struct command *offer = &message->offer, *receive = &message->receive;
    const MPI_Count size = MIN(offer->size, receive->size);
    if (receive->address && message->copy) memcpy(receive->address, message->copy, (size_t)size);
    answer(receive, (struct report){size < offer->size ? OUTCOME_TRUNCATED : OUTCOME_DONE,
                                    offer->envelope.source, offer->envelope.tag, size});
    if (receive->address)
        discard(message);
    else
        transfer_send((struct transfer){message->copy, size, receive->rank, receive->ticket, .done = discard,
                                        .argument = message});
}

static void note_arrival(void *argument)
{
    struct message *message = argument;
    message->has_arrived = true;
    if (message->is_matched) deliver(message);
}

static void fetch(struct message *message)
{
    const struct command *offer = &message->offer;
    void *place =
        message->is_matched && offer->size <= message->receive.size ? message->receive.address : NULL;
    if (!place) place = message->copy = malloc((size_t)MAX(offer->size, 1));
    if (!place) end_job("a ghost has no memory for a message of %lld bytes", (long long)offer->size);
    transfer_receive((struct transfer){place, offer->size, offer->rank, offer->ticket, .done = note_arrival,
                                       .argument = message});
}

static void match(struct message *message, const struct command *receive)
{
    message->receive = *receive;
    message->is_matched = true;
    if (message->has_arrived)
        deliver(message);
    else if (!message->copy)
        fetch(message);
}

static bool accepts(const struct command *command, const struct message *message)
{
    const struct envelope *wanted = &command->envelope, *offered = &message->offer.envelope;
    return wanted->context.family == offered->context.family &&
           wanted->context.member == offered->context.member &&
           (wanted->source == MPI_ANY_SOURCE || wanted->source == offered->source) &&
           (wanted->tag == MPI_ANY_TAG || wanted->tag == offered->tag);
}

static void answer_probe(const struct command *probe, struct message *message)
{
    struct envelope *envelope = &message->offer.envelope;
    if (probe->claim) envelope->context = (struct context){CLAIMED_FAMILY, probe->claim};
    answer(probe, (struct report){OUTCOME_DONE, envelope->source, envelope->tag, message->offer.size});
}

static void unpost(struct mailbox *mailbox, struct posting *posting)
{
    DL_DELETE(mailbox->postings, posting);
    free(posting);
}

/* Probes that wait ahead of the first fitting receive see the message too. */
static void take_offer(const struct command *offer)
{
    struct mailbox *mailbox = &mailboxes[offer->envelope.destination];
    struct message *message = must_allocate(1, sizeof *message);
    struct posting *posting, *later;
    message->offer = *offer;
    DL_FOREACH_SAFE (mailbox->postings, posting, later) {
        const struct command command = posting->command;
        if (!accepts(&command, message)) continue;
        unpost(mailbox, posting);
        if (command.kind == COMMAND_RECEIVE) {
            match(message, &command);
            return;
        }
        answer_probe(&command, message);
    }
    DL_APPEND(mailbox->unmatched, message);
    if (offer->is_eager) fetch(message);
}

bool mailboxes_take_offers(void)
{
    struct command offer;
    int count = 0;
    for (; count < OFFERS_AT_ONCE && orders_take_from_anyone(&offer, sizeof offer, OFFER_TAG, offload_world);
         count++)
        take_offer(&offer);
    return count > 0;
}

void mailboxes_start(void)
{
    mailboxes = must_allocate((size_t)crew.size, sizeof *mailboxes);
}

static void keep_posted(struct mailbox *mailbox, const struct command *command)
{
    struct posting *posting = must_allocate(1, sizeof *posting);
    posting->command = *command;
    DL_APPEND(mailbox->postings, posting);
}

void mailbox_post(const struct command *command)
{
    struct mailbox *mailbox = &mailboxes[command->rank];
    struct message *message = mailbox->unmatched;
    while (message && !accepts(command, message)) message = message->next;
    if (message && command->kind == COMMAND_RECEIVE) {
        DL_DELETE(mailbox->unmatched, message);
        match(message, command);
    } else if (message) {
        answer_probe(command, message);
    } else if (command->kind == COMMAND_TRY_PROBE) {
        answer(command, (struct report){.outcome = OUTCOME_NO_MESSAGE});
    } else {
        keep_posted(mailbox, command);
    }
}

void mailbox_cancel(const struct command *command)
{
    struct mailbox *mailbox = &mailboxes[command->rank];
    struct posting *posting;
    DL_SEARCH_SCALAR(mailbox->postings, posting, command.ticket, command->ticket);
    if (!posting) return;
    answer(command, (struct report){OUTCOME_CANCELLED, MPI_ANY_SOURCE, MPI_ANY_TAG, 0});
    if (!posting->command.address)
        transfer_send((struct transfer){.peer = command->rank, .tag = command->ticket, .done = free});
    unpost(mailbox, posting);
}
