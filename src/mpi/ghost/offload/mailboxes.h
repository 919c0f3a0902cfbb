/* The receiver's ghost: matches offers with receives and probes as MPI would, and delivers the data. */
#pragma once

#include "mpi/ghost/offload/protocol.h"

void mailboxes_start(void);

/* A receive or a probe. */
void mailbox_post(const struct command *command);
/* Does nothing if the receive has been matched. */
void mailbox_cancel(const struct command *command);
/* Those that ghosts have sent. Returns whether there were any. */
bool mailboxes_take_offers(void);
