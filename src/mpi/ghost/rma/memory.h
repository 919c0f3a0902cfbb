/* A window's memory: on each node one segment, which holds the parts of that node's members. */
#pragma once

#include "mpi/ghost/rma/window.h"

/* Collective over the window's members, whose targets have their size and host. All succeed, or all fail with
 * the same problem. */
bool window_memory_make(struct window *window, struct problem *problem);
/* Once no member uses it any more. */
void window_memory_free(struct window *window);

/* Collective. Returns whether no member has a problem; if one has, all get the first. */
bool window_members_agree(const struct window *window, struct problem *problem);
