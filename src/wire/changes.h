/* The bytes in which memory differs from its twin, which is a copy of what the other end has. Only those
 * bytes are stored there, so both ends may work on one page at once.
 *
 * Changes are a sequence of blocks of 64 lines of 64 bytes. A block is three u64s: its offset, a bit for each
 * line that follows, and a bit for each of those that starts with a u64 mask of its changed bytes. */
#pragma once

#include "base/bytes.h"
#include "base/ranges.h"

enum { CHANGES_BLOCK = 4096 };

struct twinned {
    uint8_t *memory, *twin;
    size_t size; /* the twin's is rounded up to whole blocks */
};

static inline size_t changes_twin_size(size_t size)
{
    return (size + CHANGES_BLOCK - 1) / CHANGES_BLOCK * CHANGES_BLOCK;
}

/* Notes bytes as worth a look. Returns false when memory has run out. */
bool changes_suspect(struct ranges *suspects, struct range range);

/* Looks at the suspects that overlap `within` and takes them out, until `out` has `enough` bytes or a good
 * many have been looked at. Appends what has changed, and has the twin take it. Returns the bytes looked at.
 */
size_t changes_find(const struct twinned *pair, struct ranges *suspects, struct range within, size_t enough,
                    struct bytes *out);

/* These return false for malformed changes. The first stores them in both, and the second in the twin alone.
 */
bool changes_apply(const struct twinned *pair, struct blob changes);
bool changes_assume(const struct twinned *pair, struct blob changes);
/* Whether the memory has them already. */
bool changes_hold(const struct twinned *pair, struct blob changes);

/* From the first block to the last, as far as they are well-formed. */
struct range changes_hull(struct blob changes);
