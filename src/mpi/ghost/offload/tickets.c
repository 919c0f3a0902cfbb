#include "mpi/ghost/offload/tickets.h"

#include "base/thread.h"
#include "mpi/failure.h"
#include "mpi/ghost/offload/protocol.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ticket *taken;

static int next_tag(void)
{
    static int last = OFFER_TAG;
    last = last < highest_tag ? last + 1 : OFFER_TAG + 1;
    return last;
}

void ticket_take(struct ticket *ticket)
{
    HOLDING(&lock);
    const struct ticket *holder;
    do {
        ticket->tag = next_tag();
        HASH_FIND_INT(taken, &ticket->tag, holder);
    } while (holder);
    HASH_ADD_INT(taken, tag, ticket);
    if (!ticket->hh.tbl) end_job("out of memory");
}

void ticket_return(struct ticket *ticket)
{
    HOLDING(&lock);
    HASH_DEL(taken, ticket);
}
