/* Sends a unit the host's changes, as commands of our own that the worker carries out as they arrive. */
#pragma once

#include "client/memory/tracking/twin.h"

/* For a command that is being prepared: sends what the twin's suspects show within the range. If the window
 * is full, it defers the command. */
cl_int push_changes(struct command *command, struct twin *twin, struct range within);
/* Has the command wait for all that its unit has been sent. */
void push_precede(struct command *command);

/* The bytes of changes in one message, in either direction. */
size_t changes_per_message(const struct unit *unit);

enum { CHANGES_WINDOW = 8 }; /* messages that are full */
