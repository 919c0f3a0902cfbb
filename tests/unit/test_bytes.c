#include "base/bytes.h"
#include "unit.h"

static const uint8_t counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};

TEST(a_cursor_reads_unaligned_little_endian_numbers)
{
    struct cursor in = cursor_over(BLOB_OF(counting));
    assert_ptr_equal(cursor_take(&in, 1).data, counting);
    assert_int_equal(cursor_u32(&in), 0x05040302);
    assert_int_equal(cursor_u64(&in), 0x0d0c0b0a09080706);
    assert_int_equal(cursor_rest(&in).size, 0);
    assert_false(in.failed);
}

TEST(a_read_past_the_end_gives_zeros_and_fails_for_good)
{
    struct cursor in = cursor_over((struct blob){counting, 7});
    assert_int_equal(cursor_u64(&in), 0);
    assert_int_equal(cursor_u32(&in), 0);
    cursor_take(&in, 0);
    assert_true(in.failed);
    assert_int_equal(cursor_rest(&in).size, 0);
}

TEST(an_enormous_size_does_not_wrap_around)
{
    struct cursor in = cursor_over(BLOB_OF(counting));
    cursor_take(&in, 2);
    assert_int_equal(cursor_take(&in, SIZE_MAX - 1).size, 0);
    assert_true(in.failed);
}

TEST(nothing_can_be_taken_from_nothing)
{
    struct cursor in = cursor_over((struct blob){0});
    assert_int_equal(cursor_take(&in, 0).size, 0);
    assert_false(in.failed);
}

TEST(a_buffer_keeps_its_contents_as_it_grows_and_is_consumed)
{
    struct bytes out = {0};
    for (uint32_t i = 0; i < 10000; i++) bytes_put(&out, &i, sizeof i);
    bytes_consume(&out, 100 * sizeof(uint32_t));
    struct cursor in = cursor_over(bytes_blob(&out));
    for (uint32_t i = 100; i < 10000; i++) assert_int_equal(cursor_u32(&in), i);
    assert_int_equal(in.left, 0);
    bytes_free(&out);
}

TEST(a_buffer_that_cannot_grow_stays_failed_until_it_is_cleared)
{
    struct bytes out = {0};
    assert_null(bytes_reserve(&out, SIZE_MAX - 8));
    bytes_printf(&out, "lost");
    assert_string_equal(bytes_text(&out), "");
    bytes_clear(&out);
    bytes_printf(&out, "%d", 1);
    bytes_printf(&out, "%s", "23");
    assert_string_equal(bytes_text(&out), "123");
    assert_int_equal(out.size, 3);
    bytes_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_reads_unaligned_little_endian_numbers),
        cmocka_unit_test(a_read_past_the_end_gives_zeros_and_fails_for_good),
        cmocka_unit_test(an_enormous_size_does_not_wrap_around),
        cmocka_unit_test(nothing_can_be_taken_from_nothing),
        cmocka_unit_test(a_buffer_keeps_its_contents_as_it_grows_and_is_consumed),
        cmocka_unit_test(a_buffer_that_cannot_grow_stays_failed_until_it_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
