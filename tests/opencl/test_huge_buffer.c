/* Offsets that do not fit in 32 bits. Little is touched, so little memory is committed. */
#include "fixture.h"

#define FOUR_GIB (4096 * MIB)
#define HUGE_SIZE (FOUR_GIB + 4 * MIB)

static cl_mem huge_buffer(void)
{
    require(DEVICE_INFO(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= HUGE_SIZE, "buffers over 4 GiB");
    return new_buffer(HUGE_SIZE);
}

static void *write_noise(cl_mem buffer, size_t offset, size_t size)
{
    void *data = host_noise(size);
    OK(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, offset, size, data, NO_EVENTS));
    return data;
}

static void assert_range(cl_mem buffer, size_t offset, const void *expected, size_t size)
{
    void *actual = host_zeros(size);
    OK(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, offset, size, actual, NO_EVENTS));
    assert_bytes(actual, expected, size);
}

TEST(transfers_above_4_gib_do_not_wrap)
{
    cl_mem buffer = huge_buffer();
    assert_int_equal(MEM_INFO(size_t, buffer, CL_MEM_SIZE), HUGE_SIZE);
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        const void *low = write_noise(buffer, 5, size);
        const void *high = write_noise(buffer, FOUR_GIB + 5, size);
        assert_range(buffer, 5, low, size);
        assert_range(buffer, FOUR_GIB + 5, high, size);
    }
}

TEST(maps_and_copies_cross_the_4_gib_line)
{
    cl_mem buffer = huge_buffer();
    const void *data = host_noise(LARGE);
    unmap(buffer, memcpy(map_buffer(buffer, CL_MAP_WRITE, FOUR_GIB - 99, LARGE), data, LARGE));
    OK(clEnqueueCopyBuffer(cl.queue, buffer, buffer, FOUR_GIB - 99, HUGE_SIZE - LARGE, LARGE, NO_EVENTS));
    assert_range(buffer, HUGE_SIZE - LARGE, data, LARGE);
}

TEST(a_kernel_works_on_a_part_above_4_gib)
{
    cl_mem buffer = huge_buffer();
    OK(clEnqueueFillBuffer(cl.queue, buffer, &(cl_uint){2}, sizeof(cl_uint), FOUR_GIB, WORD_BYTES,
                           NO_EVENTS));
    advance(cl.queue, sub_buffer(buffer, 0, FOUR_GIB, WORD_BYTES), 1, NULL);
    assert_range(buffer, FOUR_GIB, &(cl_uint){7}, sizeof(cl_uint));
}
