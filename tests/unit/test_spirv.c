/* Which SPIR-V modules count as keeping state between kernels. */
#include "client/program/spirv.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define HEADER 0x07230203, 0x10000, 0, 10, 0
#define DECORATE(id, decoration) 3 << 16 | 71, id, decoration
#define VARIABLE(id, storage_class) 4 << 16 | 59, 1, id, storage_class
#define KEEPS(...) \
    spirv_may_keep_state((struct blob){(uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})})

enum { CONSTANT = 22, VOLATILE = 21, WORKGROUP = 4, CROSS_WORKGROUP = 5, FUNCTION = 7 };

static void only_a_writable_global_keeps_state(void **state)
{
    (void)state;
    assert_false(KEEPS(HEADER, VARIABLE(2, WORKGROUP), VARIABLE(3, FUNCTION)));
    assert_false(KEEPS(HEADER, DECORATE(2, CONSTANT), DECORATE(2, VOLATILE), VARIABLE(2, CROSS_WORKGROUP)));
    assert_true(KEEPS(HEADER, DECORATE(2, VOLATILE), VARIABLE(2, CROSS_WORKGROUP)));
    assert_true(
        KEEPS(HEADER, DECORATE(2, CONSTANT), VARIABLE(2, CROSS_WORKGROUP), VARIABLE(3, CROSS_WORKGROUP)));
}

static void an_unreadable_module_may(void **state)
{
    (void)state;
    assert_true(KEEPS(0x07230203));
    assert_true(KEEPS(0xdec04342, 0, 0, 10, 0));
    assert_true(KEEPS(0x07230203, 0x10000, 0, 0xffffffff, 0));
    assert_true(KEEPS(HEADER, 0));
    assert_true(KEEPS(HEADER, 4 << 16 | 59, 1));
    assert_true(KEEPS(HEADER, 2 << 16 | 59, 1));
    assert_true(KEEPS(HEADER, DECORATE(10, CONSTANT)));
    assert_true(KEEPS(HEADER, VARIABLE(10, FUNCTION)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_writable_global_keeps_state),
                                       cmocka_unit_test(an_unreadable_module_may)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
