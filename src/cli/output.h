/* Asks another program, whose failure only means that there is no answer. */
#pragma once

#include "base/bytes.h"

/* Appends the standard output of a command that has one more variable, NAME=VALUE, and no input. */
void read_output_of(char *const *words, const char *setting, struct bytes *output);
