/* Short requests from a rank to a ghost, and their answers. A ghost takes one rank's orders in order. */
#pragma once

#include "mpi/library.h"
#include "mpi/segment.h"

#include <stdint.h>

enum order_kind {
    ORDER_MAP,
    ORDER_UNMAP,
    ORDER_EXPOSE,
    ORDER_WITHDRAW,
    ORDER_LOCK,
    ORDER_UNLOCK,
    ORDER_LEAVE,
    ORDER_KINDS,
};

struct order {
    enum order_kind kind;
    int sender, answer_tag; /* filled in when it is sent */
    int argument;
    MPI_Aint address; /* in the ghost */
    size_t size;
    char name[SEGMENT_NAME_SIZE];
};

static inline void *order_memory(const struct order *order)
{
    return (void *)order->address;
}

/* In every process, after crew_start. */
void orders_start(void);

/* For ranks, from any thread. The first is for orders that have no answer. */
void order_tell(int ghost, struct order order);
int64_t order_ask(int ghost, struct order order);

/* For ghosts. A handler may answer later. */
void orders_handle(enum order_kind kind, void (*handler)(const struct order *));
void order_answer(const struct order *order, int64_t answer);
/* Returns whether there was an order. */
bool orders_serve(void);

/* Collective over the program's world, after its last order. */
void orders_end(void);
/* In a ghost: whether that has happened, and it has served every order. */
bool orders_have_ended(void);

/* In ranks, from any thread: one round of MPI's own progress, for a call that a program may spin on. */
void orders_poll_mpi(void);

/* Receives a short message if one has come. A receive from any source would be simpler, but in MPICH 5.0 over
 * UCX it can hang if the message has come first. */
bool orders_take_from_anyone(void *data, size_t size, int tag, MPI_Comm comm);
