/* Order within and between queues, flushes, and profiling. */
#include "fixture.h"

TEST(an_in_order_queue_keeps_the_order_of_many_commands)
{
    cl_mem words = word_buffer(0);
    cl_uint expected = 0;
    for (cl_uint i = 0; i < 300; i++) {
        advance(cl.queue, words, i, NULL);
        expected = 3 * expected + i;
    }
    assert_words(words, expected);
}

TEST(wait_lists_order_commands_across_queues)
{
    cl_command_queue queues[] = {cl.queue, new_queue(0), new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    cl_mem words = word_buffer(0);
    cl_uint expected = 0;
    cl_event last = NULL;
    for (cl_uint i = 0; i < 30; i++) {
        last = advance(queues[i % 3], words, i, last);
        OK(clFlush(queues[i % 3]));
        expected = 3 * expected + i;
    }
    wait_for(last);
    assert_words(words, expected);
}

TEST(an_out_of_order_queue_runs_past_a_gated_command)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem held = word_buffer(0);
    cl_mem unheld = word_buffer(0);
    cl_event gate = new_gate();
    cl_event first = advance(queue, held, 1, gate);
    wait_for(advance(queue, unheld, 2, NULL));
    assert_words(unheld, 2);
    open_gate(gate);
    wait_for(first);
    assert_words(held, 1);
}

TEST(a_barrier_holds_back_later_commands)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem words = word_buffer(0);
    cl_event gate = new_gate();
    advance(queue, words, 1, gate);
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    assert_held_back(advance(queue, words, 2, NULL));
    open_gate(gate);
    OK(clFinish(queue));
    assert_words(words, 5);
}

TEST(a_marker_without_a_list_waits_for_all_earlier_commands)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = new_gate();
    cl_event gated = advance(queue, word_buffer(0), 1, gate);
    advance(queue, word_buffer(0), 1, NULL);
    cl_event marker = ENQUEUE(clEnqueueMarkerWithWaitList, queue, NOW);
    assert_held_back(marker);
    open_gate(gate);
    wait_for(marker);
    assert_int_equal(status_of(gated), CL_COMPLETE);
}

TEST(a_marker_with_a_list_waits_for_that_list_only)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gated = advance(queue, word_buffer(0), 1, new_gate());
    cl_event listed = advance(queue, word_buffer(0), 1, NULL);
    wait_for(ENQUEUE(clEnqueueMarkerWithWaitList, queue, AFTER(listed)));
    assert_int_equal(status_of(listed), CL_COMPLETE);
    assert_held_back(gated);
}

TEST(a_marker_waits_for_the_bytes_of_an_earlier_read)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        void *data = host_noise(size);
        void *back = host_zeros(size);
        OK(clEnqueueReadBuffer(cl.queue, buffer_with(data, size), CL_FALSE, 0, size, back, NO_EVENTS));
        wait_for(ENQUEUE(clEnqueueMarkerWithWaitList, cl.queue, NOW));
        assert_bytes(back, data, size);
    }
}

TEST(a_marker_in_a_busy_queue_waits_for_the_bytes_of_another_queues_read)
{
    const size_t size = 256 * KIB;
    cl_command_queue busy = new_queue(0);
    cl_mem words = word_buffer(0);
    void *data = host_noise(size), *back = host_zeros(size);
    cl_mem buffer = buffer_with(data, size);
    assert_contents(buffer, data);
    for (int round = 0; round < 50; round++) {
        memset(back, 0, size);
        advance(busy, words, 1, NULL);
        cl_event read = ENQUEUE(clEnqueueReadBuffer, cl.queue, buffer, CL_FALSE, 0, size, back, NOW);
        cl_event marker = ENQUEUE(clEnqueueMarkerWithWaitList, busy, AFTER(read));
        OK(clFlush(cl.queue));
        wait_for(marker);
        assert_int_equal(((char *)back)[size - 1], ((char *)data)[size - 1]);
        assert_bytes(back, data, size);
    }
}

TEST(releasing_a_queue_flushes_it)
{
    cl_command_queue queue = new_queue(0);
    cl_mem words = word_buffer(1);
    cl_event done = advance(queue, words, 1, NULL);
    release_now(queue);
    assert_int_equal(poll_until_done(done), CL_COMPLETE);
    wait_for(done);
    assert_words(words, 4);
}

/* This test and the next go beyond the specification, as many programs do. */
TEST(polling_makes_progress_without_a_flush)
{
    assert_int_equal(poll_until_done(advance(cl.queue, word_buffer(0), 1, NULL)), CL_COMPLETE);
}

TEST(waiting_on_another_queue_makes_progress_without_a_flush)
{
    cl_mem words = word_buffer(0);
    advance(cl.queue, words, 2, advance(new_queue(0), words, 1, NULL));
    assert_words(words, 5);
}

TEST(a_read_that_polls_as_complete_has_delivered_its_bytes)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        void *data = host_noise(size);
        void *back = host_zeros(size);
        cl_event read =
            ENQUEUE(clEnqueueReadBuffer, cl.queue, buffer_with(data, size), CL_FALSE, 0, size, back, NOW);
        OK(clFlush(cl.queue));
        assert_int_equal(poll_until_done(read), CL_COMPLETE);
        assert_bytes(back, data, size);
    }
}

TEST(a_queue_describes_itself)
{
    require_version(300);
    const cl_queue_properties given[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = NEW(clCreateCommandQueueWithProperties, cl.context, cl.device, given);
    assert_ptr_equal(INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT), cl.context);
    assert_ptr_equal(INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE), cl.device);
    assert_int_equal(INFO(cl_bitfield, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES), given[1]);
    assert_bytes(TEXT(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY), given, sizeof given);
}

static cl_ulong stamp(cl_event event, cl_profiling_info name)
{
    return INFO(cl_ulong, clGetEventProfilingInfo, event, name);
}

static void assert_stamps_ascend(cl_event event)
{
    cl_profiling_info last = cl.version >= 200 ? CL_PROFILING_COMMAND_COMPLETE : CL_PROFILING_COMMAND_END;
    assert_int_not_equal(stamp(event, CL_PROFILING_COMMAND_QUEUED), 0);
    for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name < last; name++)
        assert_in_range(stamp(event, name), 0, stamp(event, name + 1));
}

TEST(profiling_stamps_ascend_within_and_across_commands)
{
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        cl_mem buffer = new_buffer(size);
        cl_event events[5];
        events[0] = ENQUEUE(clEnqueueWriteBuffer, queue, buffer, CL_FALSE, 0, size, host_noise(size), NOW);
        events[1] = advance(queue, buffer, 1, NULL);
        events[2] = ENQUEUE(clEnqueueReadBuffer, queue, buffer, CL_FALSE, 0, size, host_zeros(size), NOW);
        void *mapped =
            CHECKED(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, size, NOW, &events[3]);
        KEEP(events[3]);
        events[4] = ENQUEUE(clEnqueueUnmapMemObject, queue, buffer, mapped, NOW);
        OK(clFinish(queue));
        for (size_t i = 0; i < COUNT(events); i++) assert_stamps_ascend(events[i]);
        for (size_t i = 1; i < COUNT(events); i++)
            assert_in_range(stamp(events[i - 1], CL_PROFILING_COMMAND_END), 0,
                            stamp(events[i], CL_PROFILING_COMMAND_START));
    }
}

static void expect_no_stamps(cl_event event)
{
    cl_ulong value = 0;
    FAILS(CL_PROFILING_INFO_NOT_AVAILABLE,
          clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED, sizeof value, &value, NULL));
}

TEST(stamps_need_a_complete_command_on_a_profiling_queue)
{
    cl_event unprofiled = advance(cl.queue, word_buffer(0), 1, NULL);
    wait_for(unprofiled);
    expect_no_stamps(unprofiled);
    cl_event gate = new_gate();
    expect_no_stamps(advance(new_queue(CL_QUEUE_PROFILING_ENABLE), word_buffer(0), 1, gate));
    open_gate(gate);
    expect_no_stamps(gate);
}

static void require_timers(void)
{
    require_version(210);
    require(INFO(cl_ulong, clGetPlatformInfo, cl.platform, CL_PLATFORM_HOST_TIMER_RESOLUTION) != 0, "timers");
}

TEST(the_device_timer_is_the_clock_of_the_stamps)
{
    require_timers();
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_ulong before = 0, after = 0, host = 0;
    OK(clGetDeviceAndHostTimer(cl.device, &before, &host));
    cl_event done = advance(queue, word_buffer(0), 1, NULL);
    wait_for(done);
    OK(clGetDeviceAndHostTimer(cl.device, &after, &host));
    assert_in_range(stamp(done, CL_PROFILING_COMMAND_QUEUED), before, after);
    assert_in_range(stamp(done, CL_PROFILING_COMMAND_END), before, after);
}

TEST(both_timer_calls_read_one_host_clock)
{
    require_timers();
    cl_ulong before = 0, between = 0, after = 0, device = 0;
    OK(clGetHostTimer(cl.device, &before));
    OK(clGetDeviceAndHostTimer(cl.device, &device, &between));
    OK(clGetHostTimer(cl.device, &after));
    assert_in_range(between, before, after);
    FAILS(CL_INVALID_VALUE, clGetHostTimer(cl.device, NULL));
}
