/* Which bytes of a storage each unit has, and which are on their way to it.
 *
 * `valid` changes only when a command ends. So a command that fails has nothing to take back. */
#pragma once

#include "base/intervals.h"
#include "client/schedule/command.h"

/* A memory object on one unit. Only a storage's has contents. */
struct replica {
    struct instance instance;
    cl_mem memory;
    struct unit *unit;
    cl_device_id device; /* of the newest command on it, where a driver keeps its bytes */
    struct ranges valid;
    struct ranges unverified;  /* which a kernel may have written through a `const` pointer */
    struct ranges compared;    /* the same, but their verification is under way */
    struct ranges spoilt;      /* given up after a failure, while such kernels were on their way */
    struct intervals supplies; /* struct supply */
    struct intervals claims;   /* coherence.c's */
    struct intervals suspects; /* the claims of such kernels that have been planned and have not ended */
    size_t charged;            /* capacity.c's */
    bool is_irreplaceable;     /* its unit counts it so */
    bool was_doubted;          /* whether there is room for it */
    bool has_room;             /* a write to it has succeeded */
    struct replica *next;
};

enum supply_kind {
    SUPPLY_UPLOAD,  /* of initial data */
    SUPPLY_MOVE,    /* from another unit */
    SUPPLY_WRITE,   /* the program's, over bytes whose value is elsewhere */
    SUPPLY_PROMISE, /* the program's, which it already takes for done */
};

/* A command under way that gives a replica bytes. Whatever uses those there has to wait for it. */
struct supply {
    struct interval interval;
    struct command *command;
    enum supply_kind kind;
    bool is_abandoned; /* a move whose reader has failed, so that the program may write to its source */
    bool outdated;     /* a write elsewhere has ended since it began, or may run beside it */
};

static inline struct supply *supply_of(struct interval *interval)
{
    return CONTAINER_OF(interval, struct supply, interval);
}

static inline bool supply_is_copy(const struct supply *supply)
{
    return supply->kind == SUPPLY_UPLOAD || supply->kind == SUPPLY_MOVE;
}

void replica_free(struct replica *replica);

void replica_add_supply(struct replica *replica, struct supply *supply, struct command *command,
                        enum supply_kind kind, struct range range);
/* An upload or a move has ended. */
void replica_end_copy(struct replica *replica, struct supply *supply, cl_int status);
/* Has one of our own commands wait for the uploads and moves into a range. */
void replica_wait_for_copies(const struct replica *replica, struct range range, struct command *command);

/* A command that reads the range has failed. */
void replica_abandon_moves(struct replica *replica, struct range range);
/* A command that may write the range has been planned, which no abandoned move holds back. */
void replica_expect_write(const struct replica *replica, struct range range);

/* The first bytes of `within` that it has or is being sent a copy of. Empty if there are none. */
struct range replica_first_held(const struct replica *replica, struct range within);
/* The first bytes of `within` that have a value which it lacks, and which no command supplies. */
struct range replica_first_missing(const struct replica *replica, struct range within);

/* Tells the node's escort, if it has one, of bytes that a command may have changed. */
static inline void replica_note_change(const struct replica *replica, struct range range)
{
    struct escort *escort = replica->unit->node->escort;
    if (escort) escort_handlers.changed(escort, replica->instance.id, range);
}

/* A write has succeeded, and so this is the only copy. Returns false when memory has run out. */
bool replica_take_write(struct replica *replica, struct range range);
/* A write has failed half way. Other copies take the place of this one, where there are any. */
void replica_take_damage(struct replica *replica, struct range range);
/* A kernel that may have written through a `const` pointer has succeeded. Returns false when memory has run
 * out. */
bool replica_take_possible_write(struct replica *replica, struct range range);
/* Whatever it has of the range counts as written here. */
void replica_assume_write(struct replica *replica, struct range range);
/* The same for all that is unverified or being compared, when that can no longer be checked. */
void replica_give_up_unverified(struct replica *replica);
/* Bytes that it can no longer be trusted with. */
void replica_invalidate(struct replica *replica, struct range range);
