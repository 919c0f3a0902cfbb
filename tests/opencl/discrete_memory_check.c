/* Shows that the discrete_memory layer catches misuse of maps. Run it on a native driver with the layer. */
#include "fixture.h"

static const cl_uint poison = 0xDBDBDBDB;

TEST(the_device_reports_no_unified_memory)
{
    require(!getenv("DISCRETE_MEMORY_KEEP_UNIFIED"), "the layer's own answer");
    assert_false(DEVICE_INFO(cl_bool, CL_DEVICE_HOST_UNIFIED_MEMORY));
}

TEST(use_after_unmap_reads_poison_and_writes_nowhere)
{
    cl_mem words = word_buffer(7);
    cl_uint *mapped = map_buffer(words, CL_MAP_READ | CL_MAP_WRITE, 0, WORD_BYTES);
    assert_int_equal(mapped[0], 7);
    unmap(words, mapped);
    assert_int_equal(mapped[0], poison);
    mapped[0] = 8;
    assert_words(words, 7);
}

TEST(use_before_the_map_completes_reads_poison)
{
    cl_mem words = word_buffer(7);
    cl_event gate = new_gate();
    cl_event done = NULL;
    cl_uint *mapped = CHECKED(clEnqueueMapBuffer, cl.queue, words, CL_FALSE, CL_MAP_READ, 0, WORD_BYTES,
                              AFTER(gate), &done);
    assert_int_equal(mapped[0], poison);
    open_gate(gate);
    OK(clFlush(cl.queue));
    assert_int_equal(poll_until_done(KEEP(done)), CL_COMPLETE);
    assert_int_equal(mapped[0], 7);
    unmap(words, mapped);
}

TEST(each_map_is_a_fresh_copy_and_a_read_map_is_not_written_back)
{
    cl_mem words = word_buffer(7);
    cl_uint *first = map_buffer(words, CL_MAP_READ, 0, WORD_BYTES);
    first[0] = 8;
    unmap(words, first);
    cl_uint *second = map_buffer(words, CL_MAP_READ, 0, WORD_BYTES);
    assert_ptr_not_equal(first, second);
    assert_int_equal(second[0], 7);
    unmap(words, second);
}
