/* Point-to-point messages that ghosts move. The engine calls these only under CSP_ASYNC_MODE=pt2pt. */
#pragma once

#include <stdbool.h>

/* Collective over the true world, after the engine has chosen its ghosts. In the program's ranks it installs
 * hooks, which pass on to those before them. */
void offload_start(void);
/* In a ghost's every poll. Returns whether it has done anything. */
bool offload_serve(void);
/* Collective over the true world, once the program has finished. */
void offload_stop(void);
