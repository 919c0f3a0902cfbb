#include "unit.h"
#include "wire/changes.h"

#include <stdlib.h>

enum { SIZE = 3 * CHANGES_BLOCK + 77, LINE = 64 };

static const struct range all = {0, SIZE};

/* The memory is no larger than it says, so that ASan sees a step beyond it. */
static struct twinned pair_new(void)
{
    return (struct twinned){calloc(1, SIZE), calloc(1, changes_twin_size(SIZE)), SIZE};
}

static void pair_free(struct twinned *pair)
{
    free(pair->memory);
    free(pair->twin);
}

static struct bytes changes_of(const struct twinned *pair)
{
    struct ranges suspects = {0};
    struct bytes changes = {0};
    assert_true(changes_suspect(&suspects, all));
    changes_find(pair, &suspects, all, SIZE_MAX, &changes);
    assert_null(suspects.tree);
    return changes;
}

TEST(ends_that_write_other_bytes_agree_after_an_exchange)
{
    struct twinned ends[] = {pair_new(), pair_new()};
    static uint8_t model[SIZE];
    for (int round = 0; round < 200; round++) {
        const size_t run = 1 + random_below(200);
        for (size_t i = random_below(SIZE), left = random_below(SIZE); i < SIZE && left; i++, left--)
            ends[i / run % 2].memory[i] = model[i] = (uint8_t)random_below(round % 2 ? 3 : 256);
        struct bytes changes[] = {changes_of(&ends[0]), changes_of(&ends[1])};
        for (int i = 0; i < 2; i++) {
            assert_true(changes_apply(&ends[i], bytes_blob(&changes[1 - i])));
            assert_memory_equal(ends[i].memory, model, SIZE);
            assert_memory_equal(ends[i].twin, model, SIZE);
            bytes_free(&changes[1 - i]);
        }
    }
    pair_free(&ends[0]);
    pair_free(&ends[1]);
}

TEST(a_search_keeps_to_its_range_and_stops_at_enough)
{
    struct twinned pair = pair_new();
    struct ranges suspects = {0};
    struct bytes changes = {0};
    memset(pair.memory, 1, SIZE);
    assert_true(changes_suspect(&suspects, all));
    changes_find(&pair, &suspects, (struct range){CHANGES_BLOCK + 1, SIZE}, 1, &changes);
    const struct range hull = changes_hull(bytes_blob(&changes));
    assert_int_equal(hull.start, CHANGES_BLOCK);
    assert_int_equal(hull.end, 2 * CHANGES_BLOCK);
    assert_false(ranges_overlap(&suspects, hull));
    assert_true(ranges_overlap(&suspects, (struct range){0, 1}));
    assert_true(ranges_overlap(&suspects, (struct range){SIZE - 1, SIZE}));
    ranges_free(&suspects);
    bytes_free(&changes);
    pair_free(&pair);
}

TEST(assumed_changes_reach_only_the_twin)
{
    struct twinned from = pair_new(), to = pair_new();
    from.memory[SIZE - 1] = 9;
    struct bytes changes = changes_of(&from);
    assert_true(changes.size < (size_t)2 * LINE);
    assert_true(changes_assume(&to, bytes_blob(&changes)));
    assert_int_equal(to.twin[SIZE - 1], 9);
    assert_false(changes_hold(&to, bytes_blob(&changes)));
    to.memory[SIZE - 1] = 9;
    to.memory[SIZE - 2] = 5;
    assert_true(changes_hold(&to, bytes_blob(&changes)));
    bytes_free(&changes);
    pair_free(&from);
    pair_free(&to);
}

TEST(malformed_changes_are_refused)
{
    const uint64_t last = (uint64_t)3 * CHANGES_BLOCK;
    /* A block's offset, lines and masked lines, then a mask and a line. */
    const uint64_t good[12] = {last, 2, 2, (1 << 13) - 1};
    const uint64_t bad[][12] = {{last, 2, 2, 1 << 13}, {last, 4, 4, 1}, {last + CHANGES_BLOCK, 1, 1, 1},
                                {LINE, 1, 1, 1},       {0, 0, 0, 0},    {-(uint64_t)CHANGES_BLOCK, 1, 1, 1},
                                {last, 2, 0, 1},       {0, 3, 3, 1}};
    struct twinned pair = pair_new();
    assert_true(changes_apply(&pair, BLOB_OF(good)));
    for (size_t size = 1; size < sizeof good; size++)
        assert_false(changes_apply(&pair, (struct blob){good, size}));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_false(changes_apply(&pair, BLOB_OF(bad[i])));
        assert_false(changes_hold(&pair, BLOB_OF(bad[i])));
    }
    pair_free(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ends_that_write_other_bytes_agree_after_an_exchange),
        cmocka_unit_test(a_search_keeps_to_its_range_and_stops_at_enough),
        cmocka_unit_test(assumed_changes_reach_only_the_twin),
        cmocka_unit_test(malformed_changes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
