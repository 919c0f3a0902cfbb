#include "wire/changes.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { LINE = 64, WORDS = LINE / sizeof(uint64_t), LINES = CHANGES_BLOCK / LINE };
enum { LARGEST_BLOCK = (3 + LINES) * sizeof(uint64_t) + CHANGES_BLOCK, MOST_LOOKED_AT = 256 << 20 };

enum { LONG_RUN = 256 << 10, HUGE_PAGE = 2 << 20 };

/* The program or a kernel may be at work on the other bytes of a line. */
#define RACING __attribute__((no_sanitize("thread")))

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;

struct block_header {
    uint64_t offset, lines, masked;
};

bool changes_suspect(struct ranges *suspects, struct range range)
{
    return range_empty(range) ||
           ranges_add(suspects, (struct range){range.start / CHANGES_BLOCK * CHANGES_BLOCK,
                                               changes_twin_size(range.end)});
}

/* ---- Fresh memory. Where nearly all changes, its faults would take longer than the bytes do. ---- */

static bool is_dense(size_t changed, size_t of)
{
    return changed >= LONG_RUN && changed >= of / 4 * 3;
}

static void advise(uint8_t *base, struct range offsets, size_t unit, int advice)
{
    const struct range inner = {roundup((uintptr_t)base + offsets.start, unit),
                                ((uintptr_t)base + offsets.end) / unit * unit};
    if (!range_empty(inner)) madvise((void *)inner.start, range_size(inner), advice);
}

static void expect_more(const struct twinned *pair, size_t from)
{
    advise(pair->twin, (struct range){from, MIN(from + 3UL * HUGE_PAGE, pair->size)}, HUGE_PAGE,
           MADV_HUGEPAGE);
}

/* ---- Finding ---- */

/* A bit for each byte that is not 0. */
static uint64_t nonzero_bytes(uint64_t word)
{
    const uint64_t low = 0x7f7f7f7f7f7f7f7fUL, high = (((word & low) + low) | word) & ~low;
    return (high >> 7) * 0x0102040810204080UL >> 56;
}

RACING static bool may_differ(const uint8_t *memory, const uint8_t *twin)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < WORDS; i++)
        difference |= ((const loose_word *)memory)[i] ^ ((const loose_word *)twin)[i];
    return difference != 0;
}

/* Each byte is read once, so that the mask, the twin and the other end agree. */
RACING static void read_line(const uint8_t *memory, size_t size, uint64_t line[WORDS])
{
    for (size_t i = 0; i < WORDS; i++) line[i] = size >= LINE ? ((const volatile loose_word *)memory)[i] : 0;
    for (size_t i = 0; size < LINE && i < size; i++)
        ((uint8_t *)line)[i] = ((const volatile uint8_t *)memory)[i];
}

/* Returns the end of what it has written. */
static uint8_t *put_line(const struct twinned *pair, struct block_header *header, size_t index, uint8_t *to)
{
    const size_t offset = header->offset + index * LINE, left = pair->size - offset;
    uint64_t line[WORDS], mask = 0;
    uint8_t *twin = pair->twin + offset;
    if (left >= LINE && !may_differ(pair->memory + offset, twin)) return to;
    read_line(pair->memory + offset, left, line);
    for (size_t i = 0; i < WORDS; i++)
        mask |= nonzero_bytes(line[i] ^ ((const loose_word *)twin)[i]) << 8 * i;
    if (!mask) return to;
    header->lines |= 1UL << index;
    if (~mask) {
        header->masked |= 1UL << index;
        to = mempcpy(to, &mask, sizeof mask);
    }
    memcpy(twin, line, LINE);
    return mempcpy(to, line, LINE);
}

static void put_block(const struct twinned *pair, size_t offset, struct bytes *out)
{
    struct block_header header = {offset};
    uint8_t *start = bytes_reserve(out, LARGEST_BLOCK);
    if (!start) return;
    uint8_t *end = start + sizeof header;
    for (size_t i = 0; i < LINES && offset + i * LINE < pair->size; i++)
        end = put_line(pair, &header, i, end);
    memcpy(start, &header, sizeof header);
    if (header.lines) out->size += (size_t)(end - start);
}

size_t changes_find(const struct twinned *pair, struct ranges *suspects, struct range within, size_t enough,
                    struct bytes *out)
{
    size_t looked_at = 0;
    within = (struct range){within.start / CHANGES_BLOCK * CHANGES_BLOCK, changes_twin_size(within.end)};
    FOR_EACH_INSIDE (part, suspects, within) {
        const size_t before = out->size;
        size_t at = part.start;
        for (; at < part.end && out->size < enough && looked_at < MOST_LOOKED_AT; at += CHANGES_BLOCK) {
            put_block(pair, at, out);
            looked_at += CHANGES_BLOCK;
        }
        if (is_dense(out->size - before, at - part.start)) expect_more(pair, at);
        out->failed |= at > part.start && !ranges_remove(suspects, (struct range){part.start, at});
        if (at < part.end || out->failed) break;
    }
    return looked_at;
}

/* ---- Reading ---- */

struct line {
    size_t offset;
    uint64_t mask;
    const uint8_t *bytes;
};

struct reader {
    struct cursor in;
    size_t limit;
    struct block_header rest;
};

/* At the end, `in` tells whether all was well-formed. */
static bool next_line(struct reader *reader, struct line *line)
{
    struct block_header *rest = &reader->rest;
    if (!rest->lines && !reader->in.left) return false;
    if (!rest->lines) cursor_read(&reader->in, rest, sizeof *rest);
    reader->in.failed |= !rest->lines || rest->offset >= reader->limit || rest->offset % CHANGES_BLOCK;
    if (reader->in.failed) return false;
    const size_t index = (size_t)__builtin_ctzl(rest->lines);
    rest->lines &= rest->lines - 1;
    line->offset = rest->offset + index * LINE;
    line->mask = rest->masked >> index & 1 ? cursor_u64(&reader->in) : UINT64_MAX;
    line->bytes = cursor_take(&reader->in, LINE).data;
    const size_t left = reader->limit - MIN(line->offset, reader->limit);
    reader->in.failed |= left < LINE && line->mask >> left;
    return !reader->in.failed;
}

RACING static void store(uint8_t *base, const struct line *line)
{
    for (size_t at = 0; at < LINE; at += sizeof(uint64_t)) {
        unsigned mask = line->mask >> at & 0xff;
        volatile uint8_t *to = base + line->offset + at;
        if (mask == 0xff)
            *(volatile loose_word *)to = *(const loose_word *)(line->bytes + at);
        else
            for (; mask; mask &= mask - 1)
                to[__builtin_ctz(mask)] = line->bytes[at + (size_t)__builtin_ctz(mask)];
    }
}

static bool store_all(const struct twinned *pair, struct blob changes, bool in_memory)
{
    struct reader reader = {cursor_over(changes), pair->size};
    for (struct line line; next_line(&reader, &line);) {
        store(pair->twin, &line);
        if (in_memory) store(pair->memory, &line);
    }
    return !reader.in.failed;
}

bool changes_apply(const struct twinned *pair, struct blob changes)
{
    const struct range hull = changes.size < LONG_RUN
                                  ? (struct range){0}
                                  : range_common(changes_hull(changes), (struct range){0, pair->size});
    if (!range_empty(hull) && is_dense(changes.size, range_size(hull))) {
        advise(pair->memory, hull, (size_t)getpagesize(), MADV_POPULATE_WRITE);
        expect_more(pair, hull.end);
    }
    return store_all(pair, changes, true);
}

bool changes_assume(const struct twinned *pair, struct blob changes)
{
    return store_all(pair, changes, false);
}

bool changes_hold(const struct twinned *pair, struct blob changes)
{
    struct reader reader = {cursor_over(changes), pair->size};
    for (struct line line; next_line(&reader, &line);)
        for (size_t i = 0; i < LINE; i++)
            if (line.mask >> i & 1 && pair->memory[line.offset + i] != line.bytes[i]) return false;
    return !reader.in.failed;
}

struct range changes_hull(struct blob changes)
{
    struct range hull = {SIZE_MAX, 0};
    struct cursor in = cursor_over(changes);
    for (struct block_header header; in.left;) {
        cursor_read(&in, &header, sizeof header);
        cursor_take(&in, (size_t)__builtin_popcountl(header.lines) * LINE +
                             (size_t)__builtin_popcountl(header.lines & header.masked) * sizeof(uint64_t));
        hull = (struct range){MIN(hull.start, header.offset), MAX(hull.end, header.offset + CHANGES_BLOCK)};
    }
    return hull;
}
