#include "mpi/ghost/orders.h"

#include "base/clock.h"
#include "mpi/doorbell.h"
#include "mpi/ghost/crew.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Each question has a tag of its own for the answer, since several threads may be asking. Every MPI has
 * these. */
enum { ORDER_TAG, FIRST_ANSWER_TAG, ANSWER_TAGS = 32767 };

/* A ghost that wakes takes the core by itself. A yield this early might give it to a stranger for a whole
 * turn. */
#define PROMPT_ANSWER (150 * MICROSECOND)

static _Atomic uint64_t *sent; /* by ghost */

static void (*handlers[ORDER_KINDS])(const struct order *);
static uint64_t served, expected = UINT64_MAX;

/* Keeps ringing the ghost, and lets it have the core. */
static void await_ghost(int ghost, MPI_Request *request)
{
    /* Ever more rarely, so that a long wait for a lock does not keep the ghost awake. */
    for (int64_t start = clock_now(), next_ring = start;;) {
        int done = 0;
        if (mpi.Test(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done) return;
        int64_t now = clock_now();
        if (now >= next_ring) {
            doorbell_ring(ghost);
            next_ring = now + (now - start) / 2;
        }
        if (now - start > PROMPT_ANSWER) sched_yield();
    }
}

void orders_poll_mpi(void)
{
    mpi.Iprobe(crew.rank, ORDER_TAG, crew.world, &(int){0}, MPI_STATUS_IGNORE);
}

void order_tell(int ghost, struct order order)
{
    MPI_Request request;
    order.sender = crew.rank;
    sent[ghost]++;
    mpi.Isend(&order, sizeof order, MPI_BYTE, ghost, ORDER_TAG, crew.world, &request);
    doorbell_ring(ghost);
    await_ghost(ghost, &request);
}

int64_t order_ask(int ghost, struct order order)
{
    static atomic_uint questions;
    static atomic_bool is_open[ANSWER_TAGS]; /* a wait for a lock can outlast a whole round of tags */
    MPI_Request request;
    int64_t answer;
    unsigned slot;
    do slot = questions++ % ANSWER_TAGS;
    while (atomic_exchange(&is_open[slot], true));
    order.answer_tag = FIRST_ANSWER_TAG + (int)slot;
    mpi.Irecv(&answer, 1, MPI_INT64_T, ghost, order.answer_tag, crew.world, &request);
    order_tell(ghost, order);
    await_ghost(ghost, &request);
    is_open[slot] = false;
    return answer;
}

void orders_handle(enum order_kind kind, void (*handler)(const struct order *))
{
    handlers[kind] = handler;
}

void order_answer(const struct order *order, int64_t answer)
{
    mpi.Send(&answer, 1, MPI_INT64_T, order->sender, order->answer_tag, crew.world);
}

bool orders_take_from_anyone(void *data, size_t size, int tag, MPI_Comm comm)
{
    MPI_Message message;
    int arrived;
    mpi.Improbe(MPI_ANY_SOURCE, tag, comm, &arrived, &message, MPI_STATUS_IGNORE);
    if (arrived) mpi.Mrecv(data, (int)size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    return arrived;
}

bool orders_serve(void)
{
    struct order order;
    if (!orders_take_from_anyone(&order, sizeof order, ORDER_TAG, crew.world)) return false;
    served++;
    handlers[order.kind](&order);
    return true;
}

static void prepare_to_leave(const struct order *order)
{
    expected = order->size + 1; /* with this one */
}

void orders_start(void)
{
    sent = must_allocate((size_t)crew.size, sizeof *sent);
    orders_handle(ORDER_LEAVE, prepare_to_leave);
}

/* Orders without an answer may still be on their way, so each ghost learns how many there have been. */
void orders_end(void)
{
    uint64_t *totals = must_allocate((size_t)crew.size, sizeof *totals);
    for (int rank = 0; rank < crew.size; rank++) totals[rank] = sent[rank];
    mpi.Allreduce(MPI_IN_PLACE, totals, crew.size, MPI_UINT64_T, MPI_SUM, program_world);
    for (int i = 0; crew.rank == crew.ranks[0] && i < crew.ghost_count; i++)
        order_tell(crew.ghosts[i], (struct order){ORDER_LEAVE, .size = totals[crew.ghosts[i]]});
    free(totals);
}

bool orders_have_ended(void)
{
    return served == expected;
}
