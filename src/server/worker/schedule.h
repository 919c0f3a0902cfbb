/* Takes commands from their arrival to the report of their end.
 *
 * Most go to the driver at once, with the driver's events for a wait list. A streamed transfer takes several
 * steps, so it starts only when it can run, and whatever follows it is held here until it has ended.
 * An out-of-order queue gives the driver a few hundred at a time, since each has to be polled. */
#pragma once

#include "server/worker/objects.h"

struct queue {
    struct object object; /* its parent is the context */
    struct device *device;
    bool in_order;
    struct command *held, *running;
    struct command *ready; /* out of order: free to start, once there is room */
    size_t running_count;
    size_t parked; /* transfers that wait for another worker, or then for room; they are not polled */
    bool unflushed, listed;
    cl_ulong last_stamp;
    struct queue *prev, *next; /* among those that have commands */
};

/* Starts what can start, and reports what has ended. Returns whether a queue has run empty. */
bool schedule_advance(void);
/* Has the driver wake the executor for the next end that matters. Returns whether any command is left. */
bool schedule_prepare_to_sleep(void);
/* Drops the record of a failed command. */
void schedule_forget(uint64_t id);

/* CL_COMPLETE once the event's results may be used, an error, or a state above 0. */
cl_int event_state(cl_event event);
