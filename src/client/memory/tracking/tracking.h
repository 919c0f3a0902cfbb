/* What a command needs done about tracked memory (twin.h) before it leaves, and when it has ended. */
#pragma once

#include "client/memory/access.h"

/* A part of its preparing, which may defer it. */
cl_int tracking_precede(struct memory_command *command);
/* For one that is about to work on the host: defers it until all that it comes after has ended, and their
 * changes are there. */
cl_int tracking_await_turn(struct command *command);
void tracking_note_end(struct memory_command *command, cl_int status);

/* Whether the program may expect something of the command in the host's memory. */
bool tracking_has_writer(const struct command *command);
