/* The YONDER_ environment variables, read once, and the default paths. */
#pragma once

#include "base/log.h"

#include <stdint.h>

/* What YONDER_DISABLE can switch off. */
enum shortcut {
    SHORTCUT_BATCH = 1 << 0,     /* collecting commands before they are sent */
    SHORTCUT_SPIN = 1 << 1,      /* polling briefly before sleeping */
    SHORTCUT_INLINE = 1 << 2,    /* small transfers inside the batch */
    SHORTCUT_MAP = 1 << 3,       /* transfers straight into a driver's mapped memory */
    SHORTCUT_DIRECT = 1 << 4,    /* transfers from node to node */
    SHORTCUT_SOCKETS = 1 << 5,   /* waking for MPI by its own sockets, in place of doorbells */
    SHORTCUT_RESUME = 1 << 6,    /* resuming a broken connection */
    SHORTCUT_AHEAD = 1 << 7,     /* sending an expected read with the wait before it */
    SHORTCUT_BEHIND = 1 << 8,    /* returning from a blocking write before its end */
    SHORTCUT_PUSH = 1 << 9,      /* larger writes inside the batch, to a node that is far */
    SHORTCUT_REMEMBER = 1 << 10, /* taking verdicts and build results from earlier runs */
    SHORTCUT_NEAR = 1 << 11,     /* sparing a node that is near the guesses that only pay across distance */
    SHORTCUT_OVERLAP = 1 << 12,  /* a connection's handshakes side by side */
    SHORTCUT_COMPRESS = 1 << 13, /* compressing where the link is slow */
    SHORTCUT_CACHE = 1 << 14,    /* having a server keep what it was sent, by content */
    SHORTCUT_STREAMS = 1 << 15,  /* spreading bulk data over threads and streams */
    SHORTCUT_KTLS = 1 << 16,     /* the kernel's encryption of bulk data */
    SHORTCUT_WATCH = 1 << 17,    /* the kernel's tracking of written pages */
};

enum transport { TRANSPORT_AUTO, TRANSPORT_TCP, TRANSPORT_SHM, TRANSPORT_FABRIC };

extern const char *const transport_names[TRANSPORT_FABRIC + 1];

enum fabric_devices { FABRIC_ALL, FABRIC_INFINIBAND, FABRIC_IWARP };

enum { MOST_STREAMS = 8 };

struct settings {
    enum log_level log_level;
    int64_t timeout;
    int64_t park_limit;
    uint64_t held_memory; /* 0 for the default */
    bool plain_data, mirror, recover;
    bool caller_progress; /* no thread of ours may run */
    enum transport transport;
    enum fabric_devices fabric_devices;
    int64_t fabric_timeout; /* for resolving the peer's address and connecting */
    unsigned streams;       /* for a connection's bulk data; 0 to choose by cores and load */
    unsigned disabled;
    struct problem problem; /* the first bad value, in whose place the default applies; or empty */
};

const struct settings *settings(void);

static inline bool shortcut_enabled(enum shortcut shortcut)
{
    return !(settings()->disabled & shortcut);
}

/* Whether YONDER_PROGRESS lets `what` have the threads that it needs. */
bool settings_allow_threads(const char *what, struct problem *problem);

/* A variable's value, or NULL where it is unset or empty. */
const char *setting_text(const char *name);

struct setting {
    const char *name;
    bool (*parse)(const char *text);
    const char *expected; /* for the message about a value that `parse` refuses */
};

/* Parses each variable that is set, in order. An empty `problem` gets the first bad value. */
void settings_read(const struct setting *rows, size_t count, struct problem *problem);

/* Paths on the heap, under Yonder's XDG folders. NULL where the user has no home. */
char *config_path(const char *name);
char *cache_path(const char *name);

/* Makes the folders that lead to `path`, for their owner only. */
bool make_parent_folders(const char *path);
