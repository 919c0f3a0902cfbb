/* What `yonder run` learns from the program's clients, and reports at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct observation {
    int notes, stats, trace; /* -1 if not asked for */
    int64_t start;
};

/* `trace` is a path, or NULL. Returns an exit status, and has complained if that is not 0. */
int observation_open(struct observation *observation, bool stats, const char *trace);
void observation_close(const struct observation *observation);
