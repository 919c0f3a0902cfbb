/* A read or write whose data goes over the bulk stream. Where the device shares the host's memory, a run of a
 * buffer moves straight between the wire and a mapping. All else passes through staging memory in chunks. */
#pragma once

#include "server/worker/operations.h"
#include "server/worker/schedule.h"
#include "server/worker/signals.h"

struct transfer;

/* Call when all that the command waits for has ended. */
struct transfer *transfer_start(const struct wire_command *command, struct queue *queue,
                                const struct box *box, bool reading);

/* Does what can be done without waiting. Returns CL_RUNNING until the end, and then how it went. */
cl_int transfer_advance(struct transfer *transfer);

/* Returns true if only another worker's signal can advance it. That then wakes the waiter. */
bool transfer_await_peer(struct transfer *transfer, struct signal_waiter *waiter);
bool transfer_is_read(const struct transfer *transfer);

/* The driver's events for its first and last steps. */
void transfer_events(const struct transfer *transfer, cl_event *first, cl_event *last);
void transfer_free(struct transfer *transfer);
