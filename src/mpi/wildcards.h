/* Over UCX, MPICH 4.3 and 5.0 never end a receive from any source whose message has come from another node
 * already, and the thread makes messages come sooner. A matched probe takes such a message safely. */
#pragma once

/* Hooks the receives if the job needs that. After progress_start. */
void wildcards_start(void);
