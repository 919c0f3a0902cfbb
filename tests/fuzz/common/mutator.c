/* Changes a script record by record. A change of bytes alone would nearly always break all that follows. */
#include "common/harness.h"

#include <stdlib.h>
#include <sys/param.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

enum { MOST_RECORDS = 1024, LONGEST_RUN = 6, MOST_GROWTH = 8 << 10, LARGEST_BODY = 64 << 10 };

struct script {
    struct record records[MOST_RECORDS];
    size_t count;
};

static unsigned random_state;

static size_t below(size_t limit)
{
    return limit ? (size_t)rand_r(&random_state) % limit : 0;
}

static void split(const uint8_t *data, size_t size, struct script *script)
{
    struct cursor in = {data, size, false};
    for (script->count = 0;
         script->count < MOST_RECORDS && record_next(&in, &script->records[script->count]);)
        script->count++;
    if (!script->count) script->records[script->count++] = (struct record){1};
}

static size_t join(const struct script *script, uint8_t *out, size_t room)
{
    static struct bytes joined;
    bytes_clear(&joined);
    for (size_t i = 0; i < script->count; i++)
        record_put(&joined, script->records[i].tag, script->records[i].body);
    size_t size = MIN(joined.size, room);
    if (size) memcpy(out, joined.data, size);
    return size;
}

/* ---- Runs of records ---- */

static size_t run_from(const struct script *script, size_t first)
{
    return 1 + below(MIN(script->count - first, LONGEST_RUN));
}

static void remove_run(struct script *script)
{
    size_t first = below(script->count), count = run_from(script, first);
    script->count -= count;
    memmove(&script->records[first], &script->records[first + count],
            (script->count - first) * sizeof(struct record));
}

static void insert_run(struct script *script, const struct script *from)
{
    struct record run[LONGEST_RUN];
    size_t first = below(from->count), count = run_from(from, first), at = below(script->count + 1);
    if (script->count + count > MOST_RECORDS) return;
    memcpy(run, &from->records[first], count * sizeof *run);
    memmove(&script->records[at + count], &script->records[at], (script->count - at) * sizeof *run);
    memcpy(&script->records[at], run, count * sizeof *run);
    script->count += count;
}

/* ---- One record's bytes, which have room to grow. These return the new size. ---- */

static uint64_t telling_number(void)
{
    uint64_t power = UINT64_C(1) << below(64);
    const uint64_t numbers[] = {below(4), below(32), power, power - 1, power + 1, -power, -below(16)};
    return numbers[below(COUNT(numbers))];
}

static size_t set_number(uint8_t *body, size_t size)
{
    uint64_t number = telling_number();
    size_t at = below(size / 4) * 4, width = 4 << below(2);
    memcpy(body + at, &number, MIN(width, size - at));
    return size;
}

/* Steps of a few bytes would seldom get past the end of a buffer, since no new code is reached on the way. */
static size_t repeat_bytes(uint8_t *body, size_t size)
{
    size_t growth = 1 + below(MOST_GROWTH >> below(12)), at = below(size),
           period = 1 + below(MIN(size - at, 8));
    if (!size) *body = 0;
    memmove(body + at + growth, body + at, size - at);
    for (size_t i = period; i < growth; i++) body[at + i] = body[at + i - period];
    return size + growth;
}

static size_t change_bytes(uint8_t *body, size_t size)
{
    return below(4) ? LLVMFuzzerMutate(body, size, size + MOST_GROWTH) : repeat_bytes(body, size);
}

/* The place of some u32 that could be the size of what follows it, or `size`. */
static size_t find_blob(const uint8_t *body, size_t size)
{
    size_t found = size, total_weight = 0;
    for (size_t at = 0; at < size; at++) {
        struct cursor in = {body + at, size - at, false};
        size_t length = cursor_take(&in, cursor_u32(&in)).size;
        size_t weight = in.failed ? 0 : length || !in.left ? 32 : 1;
        if (weight && below(total_weight += weight) < weight) found = at;
    }
    return found;
}

/* Keeps its size true. */
static size_t change_blob(uint8_t *body, size_t size)
{
    static uint8_t tail[LARGEST_BODY];
    size_t at = find_blob(body, size);
    struct cursor in = {body + at, size - at, false};
    struct blob blob = cursor_take(&in, cursor_u32(&in));
    if (in.failed) return change_bytes(body, size);
    memcpy(tail, in.next, in.left);
    uint8_t *start = body + at + sizeof(uint32_t);
    uint32_t changed = (uint32_t)change_bytes(start, blob.size);
    memcpy(body + at, &changed, sizeof changed);
    memcpy(start + changed, tail, in.left);
    return size - blob.size + changed;
}

static size_t change_in_place(uint8_t *body, size_t size)
{
    if (size) LLVMFuzzerMutate(body, size, size);
    return size;
}

static void change_record(struct record *record)
{
    static size_t (*const changes[])(uint8_t *, size_t) = {set_number, change_bytes, change_blob,
                                                           change_in_place};
    static uint8_t body[LARGEST_BODY + MOST_GROWTH];
    size_t size = MIN(record->body.size, LARGEST_BODY);
    if (size) memcpy(body, record->body.data, size);
    record->body = (struct blob){body, changes[below(COUNT(changes))](body, size)};
}

/* Favours the end, for which the rest has set the scene, and records that are more than a number. */
static struct record *pick_record(struct script *script)
{
    size_t range = below(2) ? script->count : MIN(script->count, 4);
    struct record *last = &script->records[script->count - 1], *record = last - below(range);
    return record->body.size > sizeof(uint32_t) ? record : last - below(range);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static struct script script;
    random_state = seed;
    split(data, size, &script);
    struct record *record = pick_record(&script);
    switch (below(16)) {
    case 0:
    case 1: remove_run(&script); break;
    case 2: insert_run(&script, &script); break;
    case 3: record->tag ^= (uint32_t)below(32); break;
    default: change_record(record);
    }
    return join(&script, data, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed)
{
    static struct script script, donor;
    random_state = seed;
    split(data, size, &script);
    split(other, other_size, &donor);
    insert_run(&script, &donor);
    return join(&script, out, room);
}
