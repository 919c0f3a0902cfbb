/* A run as one HTML page that needs no script and no other file. */
#pragma once

#include "bench/results/run.h"

void page_write(FILE *file, const json_t *run);
