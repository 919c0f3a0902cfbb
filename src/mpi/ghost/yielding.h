/* Open MPI's polls yield the core when it takes the node for crowded. That helps while a rank of this node
 * waits for the ghost. Otherwise it hands a rank that computes a whole turn at each poll. */
#pragma once

void yielding_start(void);
/* Before each poll. */
void yielding_follow_demand(void);
/* Restores what Open MPI has chosen. */
void yielding_stop(void);
