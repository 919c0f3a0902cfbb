/* A window that ghosts serve, as one of its members sees it. */
#pragma once

#include "base/containers.h"
#include "mpi/ghost/rma/channel.h"
#include "mpi/ghost/rma/hints.h"

#include <stdatomic.h>

/* This rank's access to one target, outside fence epochs. */
enum access {
    ACCESS_CLOSED,
    ACCESS_NEEDS_LOCK, /* the first operation takes it */
    ACCESS_NEEDS_POST, /* the first operation waits for it */
    ACCESS_CHANGING,   /* a thread is doing one of these */
    ACCESS_LOCKED,
    ACCESS_OPEN, /* with no lock to release */
};

struct target {
    MPI_Aint size, unit;
    size_t offset;       /* in its node's segment */
    int host;            /* the window's first rank on its node, who makes the segment */
    const int *ghosts;   /* those of its node */
    int main_place;      /* of its main ghost among them */
    MPI_Aint *addresses; /* of its memory, in each of them */
    int lock_type;
    _Atomic enum access access;
};

/* The access epoch that covers more than one target. */
enum epoch {
    EPOCH_NONE,
    EPOCH_AFTER_FENCE, /* which starts an epoch only if operations follow */
    EPOCH_FENCE,
    EPOCH_LOCK_ALL,
    EPOCH_START,
};

struct window {
    MPI_Win handle;
    MPI_Comm comm; /* private, so that our messages match none of the program's */
    int rank, size;
    struct window_hints hints;
    bool has_exclusive_locks; /* whether any member may take one */

    void *memory;        /* this rank's part of the segment */
    size_t segment_size; /* on this node */
    struct target *targets;
    MPI_Aint *addresses;      /* holds those of the targets */
    int *ghosts, ghost_count; /* of all the members' nodes */

    _Atomic enum epoch epoch;
    atomic_int lock_count; /* epochs of MPI_Win_lock */
    int *started, started_count;
    MPI_Request *exposure; /* what MPI_Win_wait waits for; NULL outside an exposure epoch */
    int exposure_count;
    UT_hash_handle hh;
};

/* NULL for an ordinary window. */
struct window *window_find(MPI_Win handle);
void window_enlist(struct window *window);
void window_delist(struct window *window);

/* These two call the program's error handler, unless the status is MPI_SUCCESS, and return the status. */
int window_report(const struct window *window, int status);
int window_refuse(const struct window *window, int status, const char *reason);

/* Before an access epoch, other than a fence's. Returns a status that has been reported. */
int window_check_new_epoch(struct window *window, enum epoch_kind kind);
/* The same, for the promise in epochs_used alone. */
int window_check_promise(const struct window *window, enum epoch_kind kind);

static inline bool window_has_rank(const struct window *window, int rank)
{
    return rank >= 0 && rank < window->size;
}

/* Whether an epoch is open, other than a fence's. */
static inline bool window_awaits_closing(const struct window *window)
{
    return window->lock_count > 0 || window->epoch == EPOCH_LOCK_ALL || window->epoch == EPOCH_START ||
           window->exposure;
}

/* Waits for the lock or the post that the access to a target still needs. */
void window_gain_access(struct window *window, int rank);
/* Once its operations are complete. */
void window_end_access(struct window *window, int rank);

/* These return a status that has not been reported. */
int window_flush(const struct window *window, int rank, enum completion completion);
int window_flush_all(const struct window *window, enum completion completion);

/* Orders this rank's loads and stores against those of the ghosts. */
static inline void window_sync_memory(void)
{
    __sync_synchronize(); /* GCC refuses atomic_thread_fence under ThreadSanitizer */
}

enum { POST_TAG, COMPLETE_TAG };

void hook_allocation(void);
void hook_operations(void);
void hook_passive_epochs(void);
void hook_active_epochs(void);
