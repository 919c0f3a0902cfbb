/* Reading a run back from its file. */
#pragma once

#include "bench/results/run.h"

/* Reads and checks a file. NULL on failure. */
json_t *run_load(const char *path, struct problem *problem);
