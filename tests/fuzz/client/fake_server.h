/* The nodes' side. Tickets and ids change with each answer before them, so a script gives a small number in
 * their place: that of an open call or command, from the oldest on. */
#pragma once

#include "common/stage.h"

extern const struct stage_hooks server_hooks;

/* From here on, the script goes on with what a good server would say, and that is appended to `recording`. */
void server_improvise(struct bytes *recording);
