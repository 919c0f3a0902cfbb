/* Work that a rank leaves to a child, before it becomes the program. */
#pragma once

#include "base/bytes.h"
#include "base/log.h"

/* Runs `work` in a child that has no input and is told to end if we do. Appends what it prints, as text.
 * Returns its exit status, or -1. */
int run_in_child(int (*work)(const void *argument), const void *argument, struct bytes *output);

/* Runs a command that compiles. Unless `compiler` is NULL, an MPI's wrapper takes it in place of its own. */
bool run_build_tool(const char *const *words, const char *compiler, struct bytes *output);

/* The line of a tool's output that best says why it has failed. */
struct problem failure_in(const struct bytes *output);
