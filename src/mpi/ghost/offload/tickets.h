/* Tags that tell a process's transfers apart. */
#pragma once

#include "base/containers.h"

struct ticket {
    int tag;
    UT_hash_handle hh;
};

/* From any thread. A tag comes round again as late as possible, and never while it is held. */
void ticket_take(struct ticket *ticket);
void ticket_return(struct ticket *ticket);
