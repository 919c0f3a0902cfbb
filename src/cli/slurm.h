/* The private servers of the node `slurm`. */
#pragma once

#include "base/bytes.h"
#include "cli/remote.h"

/* Appends the nodes that have started, each with a comma before it. Returns whether all have. */
bool slurm_start(struct remote *srun, struct bytes *nodes);
