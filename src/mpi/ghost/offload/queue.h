/* Each rank's queue of commands for its ghost, in memory that the two share. Unlike a message, a command is
 * on its way however soon the rank leaves MPI. */
#pragma once

#include "mpi/ghost/offload/protocol.h"

/* Collective over the true world. */
void queues_start(void);
void queues_stop(void);

/* In a rank, from any thread. If all cells are taken, it waits until the ghost has read one. */
void queue_put(const struct command *command);

/* In a ghost. Returns whether there was a command. */
bool queues_drain(void (*obey)(const struct command *));
