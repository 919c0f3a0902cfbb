/* Brings what commands have written to tracked memory into the host's. That is done only when the program is
 * about to learn of an end, or another command needs the bytes. A `collect` has the changes of all commands
 * whose ends were reported before it; if they do not fit, further ones follow.
 *
 * A writer is a command that may change tracked memory. Their ends are numbered in each context. */
#pragma once

#include "client/memory/tracking/twin.h"

/* The result_handlers. */
bool collect_may_be_needed(cl_context context);
void collect_anticipate(const cl_event *events, size_t count);
cl_int collect_await(cl_context context);

/* As collect_await, but a loss is left for a later wait to report. */
void collect_await_quietly(cl_context context);
/* Whether a writer has ended whose changes are not here. */
bool collect_is_due(cl_context context);

/* A writer has been planned, or has ended. The first returns false when memory has run out. */
bool collect_add_writer(struct unit *unit);
void collect_end_writer(struct unit *unit, bool has_run);
bool collect_has_writers(const struct unit *unit);

/* The number of the latest end. */
uint64_t collect_latest_end(cl_context context);
/* For a command that is being prepared: defers it until the changes up to that end are here, from all units
 * but `except`, which may be NULL. */
cl_int collect_precede(struct command *command, uint64_t end, const struct unit *except);
