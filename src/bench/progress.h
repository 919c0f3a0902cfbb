/* How far a benchmark has come. */
#pragma once

#include <stddef.h>

/* Shows "[step/steps] text" on standard error; on a terminal, in place of the last one. Counts from 1. */
void progress_show(size_t step, size_t steps, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Makes way for other output. */
void progress_clear(void);
