/* Runs a measuring program, and collects what it prints. */
#pragma once

#include "base/bytes.h"
#include "base/log.h"

/* Appends the standard output of `words`, whose first is a path, to `output`. Each NAME=VALUE of `settings`,
 * which ends with NULL, goes into its environment. Fails unless the program exits with 0; the problem is then
 * its standard error, as one line. */
bool capture_output(char *const *settings, char *const *words, struct bytes *output, struct problem *problem);
