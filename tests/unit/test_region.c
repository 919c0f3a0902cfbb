#include "base/region.h"
#include "unit.h"

enum { ROOM = 1024 };

/* A random region of `memory`, and where each of its packed bytes lies. */
static struct region random_region(uint8_t *memory, size_t *offsets)
{
    const size_t extent[] = {1 + random_below(7), 1 + random_below(4), 1 + random_below(4)};
    size_t row_pitch = extent[0] + random_below(3), slice_pitch = row_pitch * extent[1] + random_below(3);
    for (size_t z = 0; z < extent[2]; z++)
        for (size_t y = 0; y < extent[1]; y++)
            for (size_t x = 0; x < extent[0]; x++) *offsets++ = z * slice_pitch + y * row_pitch + x;
    struct region region = region_strided(memory, extent, row_pitch, slice_pitch);
    assert_int_equal(region.size, extent[0] * extent[1] * extent[2]);
    return region;
}

static struct range random_part(const struct region *region)
{
    size_t start = random_below(region->size);
    return (struct range){start, start + random_below(region->size - start + 1)};
}

static void fill_with_noise(uint8_t *bytes)
{
    for (size_t i = 0; i < ROOM; i++) bytes[i] = (uint8_t)(1 + random_below(255));
}

TEST(packing_takes_just_the_bytes_of_the_part)
{
    for (int round = 0; round < 2000; round++) {
        uint8_t memory[ROOM], packed[ROOM] = {0}, expected[ROOM] = {0};
        size_t offsets[ROOM] = {0};
        fill_with_noise(memory);
        struct region region = random_region(memory, offsets);
        struct range part = random_part(&region);
        for (size_t i = part.start; i < part.end; i++) expected[i - part.start] = memory[offsets[i]];
        region_pack(&region, part, packed);
        assert_memory_equal(packed, expected, ROOM);
    }
}

TEST(unpacking_leaves_the_gaps_alone)
{
    for (int round = 0; round < 2000; round++) {
        uint8_t memory[ROOM] = {0}, packed[ROOM], expected[ROOM] = {0};
        size_t offsets[ROOM] = {0};
        fill_with_noise(packed);
        struct region region = random_region(memory, offsets);
        struct range part = random_part(&region);
        for (size_t i = part.start; i < part.end; i++) expected[offsets[i]] = packed[i - part.start];
        region_unpack(&region, part, packed);
        assert_memory_equal(memory, expected, ROOM);
    }
}

TEST(the_span_ends_with_the_last_row_and_not_with_its_pitch)
{
    uint8_t memory[ROOM] = {0};
    struct region region = region_strided(memory, (size_t[]){3, 2, 2}, 10, 100);
    assert_int_equal(region_span(&region).start, (uintptr_t)memory);
    assert_int_equal(region_span(&region).end, (uintptr_t)(memory + 113));
}

TEST(rows_without_gaps_become_one_run)
{
    uint8_t memory[ROOM] = {0};
    size_t run = 0;
    struct region region = region_strided(memory, (size_t[]){4, 3, 2}, 4, 12);
    assert_ptr_equal(region_at(&region, 5, &run), memory + 5);
    assert_int_equal(run, 19);
}

TEST(an_empty_region_spans_nothing)
{
    struct region region = region_linear(NULL, 0);
    assert_true(range_empty(region_span(&region)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_takes_just_the_bytes_of_the_part),
        cmocka_unit_test(unpacking_leaves_the_gaps_alone),
        cmocka_unit_test(the_span_ends_with_the_last_row_and_not_with_its_pitch),
        cmocka_unit_test(rows_without_gaps_become_one_run),
        cmocka_unit_test(an_empty_region_spans_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
