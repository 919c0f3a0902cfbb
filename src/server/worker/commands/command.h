/* One command of the client's, and the report of its end. */
#pragma once

#include "server/worker/commands/digest.h"
#include "server/worker/commands/queue.h"
#include "server/worker/commands/staging.h"
#include "server/worker/session/signals.h"

/* That one command waits for another. */
struct wait {
    struct command *waiter, *earlier; /* the second is NULL once it has ended */
    struct command *retained;         /* the earlier one, while the driver is given its event */
    bool in_driver;                   /* the earlier one has an event that the waiter's queue can wait for */
    struct wait *prev, *next;         /* among the earlier one's */
};

struct command {
    struct wire_command asked; /* points into `message` */
    struct blob operation;
    uint32_t tag;                 /* of the operation */
    struct queue *queue;          /* NULL once it has failed */
    struct wait *waits, *waiters; /* for earlier commands; of later ones */
    size_t wait_count;
    size_t unended;        /* waits whose command has not ended */
    size_t outside_driver; /* waits that cannot go into the driver's wait list yet */
    bool wait_failed;
    bool held;     /* it has not started */
    bool starting; /* it is still held, and a thread is giving it to the driver */
    unsigned references;
    int64_t awaited_since; /* when the driver was asked to wake the executor at its end, or 0 */
    uint64_t start_ticket; /* of an `ask_start` */
    cl_int status;
    cl_event event;
    struct transfer *transfer;
    struct digest digest;
    struct signal_waiter signal_waiter;
    struct loan data;   /* of a digest, or of a read or write that is not streamed */
    size_t result_size; /* how much of that goes to the client */
    cl_ulong *stamps;   /* if it is profiled and has completed */
    int64_t held_for;   /* if it is profiled: the time of its arrival, and then how long it was held */
    size_t weight;      /* what it counts for under --max-queued, without its result */
    struct command *prev, *next, *prev_ready, *next_ready;
    UT_hash_handle hh;
    uint8_t message[];
};

static inline bool command_needs_no_driver(const struct command *command)
{
    return command->tag == WIRE_TAG_patch || command->tag == WIRE_TAG_collect;
}

/* Updates the status of one that has started. */
void command_poll(struct command *command);
/* Tells the client. Does not call the driver. */
void command_report_end(struct command *command);
/* After the report, while its queue is still there. */
void command_free_resources(struct command *command);
/* Frees the structure and the event with the last reference. */
void command_release(struct command *command);
