/* OpenCL programs that go on whatever a call returns, as a careless one would. */
#pragma once

#include <stdbool.h>

extern const unsigned program_count;

/* Releases all that it has made. `has_context` is true until the context is destroyed, which may be later. */
void program_run(unsigned number, bool *has_context);
