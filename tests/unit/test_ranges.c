#include "base/ranges.h"
#include "unit.h"

enum { SPACE = 96 };

/* Sometimes empty, and mostly short, so that a set breaks into many parts. */
static struct range random_range(void)
{
    size_t start = random_below(SPACE), end = start + random_below(random_below(8) ? 6 : SPACE);
    return (struct range){start, end < SPACE ? end : SPACE};
}

static struct range first_run(const bool *model, struct range within, bool value)
{
    size_t start = within.start;
    while (start < within.end && model[start] != value) start++;
    size_t end = start;
    while (end < within.end && model[end] == value) end++;
    return (struct range){start, end};
}

static void assert_same_range(struct range actual, struct range expected)
{
    assert_int_equal(range_empty(actual), range_empty(expected));
    if (!range_empty(expected)) assert_memory_equal(&actual, &expected, sizeof actual);
}

static void assert_holds_the_runs_of(const struct ranges *set, const bool *model)
{
    struct range rest = {0, SPACE};
    assert_int_equal(set->tree == NULL, range_empty(first_run(model, rest, true)));
    for (struct range run; !range_empty(run = ranges_first_inside(set, rest)); rest.start = run.end)
        assert_same_range(run, first_run(model, rest, true));
    assert_true(range_empty(first_run(model, rest, true)));
}

TEST(a_set_behaves_like_a_bitmap)
{
    struct ranges set = {0};
    bool model[SPACE] = {0};
    for (int step = 0; step < 20000; step++) {
        struct range changed = random_range(), asked = random_range();
        bool adding = random_below(2);
        assert_true(adding ? ranges_add(&set, changed) : ranges_remove(&set, changed));
        for (size_t i = changed.start; i < changed.end; i++) model[i] = adding;
        assert_holds_the_runs_of(&set, model);
        assert_same_range(ranges_first_inside(&set, asked), first_run(model, asked, true));
        assert_same_range(ranges_first_outside(&set, asked), first_run(model, asked, false));
    }
    ranges_free(&set);
}

TEST(a_set_reaches_the_end_of_the_address_space)
{
    struct ranges set = {0};
    const struct range all = {0, SIZE_MAX}, last = {SIZE_MAX - 1, SIZE_MAX};
    assert_true(ranges_add(&set, all));
    assert_true(range_empty(ranges_first_outside(&set, all)));
    assert_true(ranges_remove(&set, last));
    assert_same_range(ranges_first_outside(&set, all), last);
    ranges_free(&set);
}

TEST(touching_and_empty_ranges_do_not_overlap)
{
    assert_true(range_overlaps((struct range){0, 5}, (struct range){4, 8}));
    assert_false(range_overlaps((struct range){0, 4}, (struct range){4, 8}));
    assert_false(range_overlaps((struct range){0, 8}, (struct range){4, 4}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_behaves_like_a_bitmap),
        cmocka_unit_test(a_set_reaches_the_end_of_the_address_space),
        cmocka_unit_test(touching_and_empty_ranges_do_not_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
