/* Gives each command on memory the bytes that it needs on its unit, and keeps the books when it has ended.
 *
 * Commands on different units take turns where one writes what the other uses, in the order in which they are
 * first prepared. The later one stays on the client until the earlier has ended, so it finds the bytes
 * wherever success or failure has left them. A writer does not wait for readers that have had their turn:
 * what the program leaves unordered it may not rely on. */
#pragma once

#include "client/memory/access.h"

/* Note accesses, before the command is planned: to bytes of the storage, and to a box. */
void access_range(struct memory_command *command, cl_mem memory, unsigned mode, struct range range);
void access_place(struct memory_command *command, const struct place *place, unsigned mode);

/* The `prepare` and the `end` of an operation on memory, or a part of them. */
cl_int coherence_plan(struct command *command);
cl_int coherence_settle(struct command *command, cl_int status);

/* How many commands have been planned. */
uint64_t coherence_plans(void);

/* For a planned write that the program is about to be told has ended. Later
 * commands on those bytes wait for it, and if it fails they are lost. Returns false if that cannot be
 * arranged. */
bool coherence_promise(struct memory_command *command);
