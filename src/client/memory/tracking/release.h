/* A program may free a buffer's host memory as soon as it has released the buffer, or may look there for what
 * its commands have written. */
#pragma once

#include "client/memory/object.h"

/* Before the last handle of a tracked buffer goes: waits for what is being written to it, unless that waits
 * for the program. Later commands work on a copy. */
void tracked_let_go(cl_mem buffer);
