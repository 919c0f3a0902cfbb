/* What a command does to memory. */
#pragma once

#include "client/memory/place.h"

enum {
    READS = 1,
    WRITES = 2,    /* alone, it replaces every byte */
    MAY_WRITE = 4, /* with READS: through a `const` pointer, if the kernel casts that away */
};

/* What a command does to bytes of a storage. With no mode, it only keeps the object alive. */
struct access {
    cl_mem memory;
    unsigned mode;
    struct range range;
    bool may_change; /* whatever `mode` assumes: kernels do write to buffers that are flagged read-only */
    /* From when it is planned. */
    struct memory_command *command;
    struct replica *replica; /* of the storage; NULL unless that is kept by range */
    struct interval claim;
    struct supply *supply;
};

/* What the structure of an operation on memory starts with. */
struct memory_command {
    struct command command;
    struct bytes accesses;
    unsigned reach; /* the kinds of allocation that it may use beyond those */
    uint64_t turn;  /* its place among commands on other units */
    enum { UNPLANNED, AWAITING_TURN, HAS_TURN, VERIFIED, PLANNED, PROMISED } stage;
};

static inline size_t *access_count(const struct access *access)
{
    return &access->memory->storage->contents.accesses[access->mode & (READS | WRITES)];
}

/* How many commands that have not ended do any of that to the storage; with 0, how many name it at all. */
static inline size_t storage_users(cl_mem storage, unsigned mode)
{
    size_t count = 0;
    for (unsigned each = 0; each < COUNT(storage->contents.accesses); each++)
        if (!mode || each & mode) count += storage->contents.accesses[each];
    return count;
}

static inline struct access *accesses_of(const struct memory_command *command, size_t *count)
{
    *count = command->accesses.size / sizeof(struct access);
    return (struct access *)(void *)command->accesses.data;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `access` is declared
#define FOR_EACH_ACCESS(access, command)                                            \
    for (struct access *access = (struct access *)(void *)(command)->accesses.data; \
         access && (uint8_t *)access < (command)->accesses.data + (command)->accesses.size; access++)
// NOLINTEND(bugprone-macro-parentheses)
