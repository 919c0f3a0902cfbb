/* The summary of `yonder run --stats`. */
#pragma once

#include <stdint.h>

/* `file` has the costs that the clients have written, and `duration` is that of the whole run. */
void stats_print(int file, int64_t duration);
