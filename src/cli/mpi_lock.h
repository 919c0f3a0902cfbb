/* Lets one of many ranks build, on any number of machines. The kernel frees the lock of a rank that dies. Its
 * file tells the next holder of a failure. */
#pragma once

#include "base/log.h"

#include <limits.h>
#include <stdint.h>

struct build_lock {
    int fd;
    bool is_local;
    uint64_t tools;
    char path[PATH_MAX];
};

enum lock_result { LOCK_TAKEN, LOCK_BUSY, LOCK_BROKEN };

/* The lock of a folder in the cache. `tools` is a hash of what this rank would build with. */
bool build_lock_open(struct build_lock *lock, const char *folder, uint64_t tools, struct problem *problem);
enum lock_result build_lock_try(struct build_lock *lock, struct problem *problem);
void build_lock_close(struct build_lock *lock);

/* For the holder. `failure` may be empty, which still takes the room for one, and so finds a full disk. */
bool build_lock_note(struct build_lock *lock, const char *failure, struct problem *problem);
/* Whether a rank with the same tools has just failed. */
bool build_lock_recall(struct build_lock *lock, struct problem *failure);
