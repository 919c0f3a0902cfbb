/* The sender's ghost: offers a message to the receiver's ghost, and carries the data if it maps the buffer.
 */
#pragma once

#include "mpi/ghost/offload/protocol.h"

void outbox_send(const struct command *command);
