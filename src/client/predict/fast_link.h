/* A link that was fast in an earlier run is taken for fast until it has been measured again. Otherwise each
 * run would hash and compress its first uploads while it finds that out. */
#pragma once

#include "client/session/node.h"

void fast_link_take_connection(struct node *node);
/* After a transfer. */
void fast_link_note_rate(const struct node *node);
