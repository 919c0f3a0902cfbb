/* uthash and utlist, set up so that they never end the process. */
#pragma once

#include <stddef.h>

/* After a failed HASH_ADD the element's `hh.tbl` is NULL. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
