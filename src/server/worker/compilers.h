/* Lets a few errands use the driver's compiler at a time. The others wait their turn, without a thread. */
#pragma once

#include "server/worker/session.h"

void compilers_run(struct errand *errand);
/* From the `finish` of each errand that was run so. */
void compilers_pass_turn(void);
