/* User events, failures and callbacks. */
#include "fixture.h"

enum { FAILURE = -1234 };

struct calls {
    atomic_int count, status;
};

static void CL_CALLBACK note_call(cl_event event, cl_int status, void *data)
{
    (void)event;
    struct calls *calls = data;
    atomic_store(&calls->status, status);
    atomic_fetch_add(&calls->count, 1);
}

static cl_int await_call(struct calls *calls)
{
    await_count(&calls->count, 1);
    return atomic_load(&calls->status);
}

TEST(an_event_describes_its_command)
{
    cl_event event = advance(cl.queue, word_buffer(0), 1, NULL);
    assert_int_equal(EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_NDRANGE_KERNEL);
    assert_ptr_equal(EVENT_INFO(cl_command_queue, event, CL_EVENT_COMMAND_QUEUE), cl.queue);
    assert_ptr_equal(EVENT_INFO(cl_context, event, CL_EVENT_CONTEXT), cl.context);
}

TEST(a_user_event_starts_submitted_and_is_set_once)
{
    cl_event gate = new_gate();
    assert_int_equal(status_of(gate), CL_SUBMITTED);
    assert_null(EVENT_INFO(cl_command_queue, gate, CL_EVENT_COMMAND_QUEUE));
    FAILS(CL_INVALID_VALUE, clSetUserEventStatus(gate, CL_RUNNING));
    open_gate(gate);
    assert_int_equal(status_of(gate), CL_COMPLETE);
    FAILS(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    FAILS(CL_INVALID_EVENT,
          clSetUserEventStatus(ENQUEUE(clEnqueueMarkerWithWaitList, cl.queue, NOW), CL_COMPLETE));
}

TEST(flushed_work_advances_with_no_further_call)
{
    static struct calls calls;
    OK(clSetEventCallback(advance(cl.queue, word_buffer(0), 1, NULL), CL_COMPLETE, note_call, &calls));
    OK(clFlush(cl.queue));
    assert_int_equal(await_call(&calls), CL_COMPLETE);
}

TEST(setting_a_user_event_needs_no_flush)
{
    static struct calls calls;
    cl_event gate = new_gate();
    cl_event done = advance(cl.queue, word_buffer(0), 1, gate);
    OK(clSetEventCallback(done, CL_COMPLETE, note_call, &calls));
    assert_held_back(done);
    open_gate(gate);
    assert_int_equal(await_call(&calls), CL_COMPLETE);
}

TEST(gated_transfers_block_no_other_queue)
{
    cl_command_queue held = new_queue(0);
    cl_event gate = new_gate();
    cl_mem buffer = new_buffer(LARGE);
    void *data = host_noise(LARGE);
    void *back = host_zeros(LARGE);
    OK(clEnqueueWriteBuffer(held, buffer, CL_FALSE, 0, LARGE, data, AFTER(gate), NULL));
    assert_held_back(ENQUEUE(clEnqueueReadBuffer, held, buffer, CL_FALSE, 0, LARGE, back, NOW));
    void *other = host_noise(LARGE);
    assert_contents(buffer_with(other, LARGE), other);
    open_gate(gate);
    OK(clFinish(held));
    assert_bytes(back, data, LARGE);
}

TEST(gates_decide_the_order_of_commands)
{
    cl_mem words = word_buffer(0);
    cl_event gates[] = {new_gate(), new_gate()};
    cl_event enqueued_first = advance(new_queue(0), words, 1, gates[0]);
    cl_event enqueued_second = advance(new_queue(0), words, 2, gates[1]);
    open_gate(gates[1]);
    wait_for(enqueued_second);
    open_gate(gates[0]);
    wait_for(enqueued_first);
    assert_words(words, 7);
}

TEST(a_failed_user_event_terminates_its_dependents)
{
    cl_mem words = word_buffer(1);
    cl_event gate = new_gate();
    cl_event direct = advance(new_queue(0), words, 1, gate);
    cl_event indirect = advance(new_queue(0), words, 1, direct);
    OK(clSetUserEventStatus(gate, FAILURE));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &direct));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &indirect));
    assert_true(status_of(gate) == FAILURE);
    assert_true(status_of(direct) < 0);
    assert_true(status_of(indirect) < 0);
    assert_words(words, 1);
}

TEST(blocking_transfers_report_a_failed_dependency)
{
    const cl_int expected = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    cl_event failed = new_gate();
    OK(clSetUserEventStatus(failed, FAILURE));
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        cl_mem buffer = new_buffer(size);
        void *data = host_zeros(size);
        FAILS(expected,
              clEnqueueWriteBuffer(new_queue(0), buffer, CL_TRUE, 0, size, data, AFTER(failed), NULL));
        FAILS(expected,
              clEnqueueReadBuffer(new_queue(0), buffer, CL_TRUE, 0, size, data, AFTER(failed), NULL));
        REFUSED(expected, clEnqueueMapBuffer, new_queue(0), buffer, CL_TRUE, CL_MAP_READ, 0, size,
                AFTER(failed), NULL);
    }
}

TEST(finish_returns_a_listed_code_after_a_failure)
{
    cl_event gate = new_gate();
    OK(clEnqueueReadBuffer(cl.queue, new_buffer(LARGE), CL_FALSE, 0, LARGE, host_zeros(LARGE), AFTER(gate),
                           NULL));
    OK(clSetUserEventStatus(gate, FAILURE));
    cl_int status = clFinish(cl.queue);
    assert_true(status == CL_SUCCESS || status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY);
}

static void check_callbacks(struct calls calls[3], bool register_late)
{
    cl_event gate = new_gate();
    cl_event done = advance(cl.queue, word_buffer(0), 1, gate);
    if (register_late) {
        open_gate(gate);
        wait_for(done);
    }
    for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(done, status, note_call, &calls[status]));
    if (!register_late) open_gate(gate);
    OK(clFinish(cl.queue));
    for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        assert_in_range(await_call(&calls[status]), CL_COMPLETE, status);
}

TEST(callbacks_fire_once_for_each_status)
{
    static struct calls calls[3];
    check_callbacks(calls, false);
}

TEST(callbacks_fire_when_registered_late)
{
    static struct calls calls[3];
    check_callbacks(calls, true);
}

TEST(callbacks_get_the_error_of_a_failure)
{
    static struct calls of_gate, of_command;
    cl_event gate = new_gate();
    OK(clSetEventCallback(gate, CL_COMPLETE, note_call, &of_gate));
    OK(clSetEventCallback(advance(cl.queue, word_buffer(0), 1, gate), CL_COMPLETE, note_call, &of_command));
    OK(clFlush(cl.queue));
    OK(clSetUserEventStatus(gate, FAILURE));
    assert_true(await_call(&of_gate) == FAILURE);
    assert_true(await_call(&of_command) < 0);
}

TEST(callbacks_fire_after_the_event_is_released)
{
    static struct calls calls;
    cl_event gate = new_gate();
    cl_event done = advance(cl.queue, word_buffer(0), 1, gate);
    OK(clSetEventCallback(done, CL_COMPLETE, note_call, &calls));
    release_now(done);
    open_gate(gate);
    OK(clFinish(cl.queue));
    assert_int_equal(await_call(&calls), CL_COMPLETE);
}

TEST(the_callback_of_a_read_sees_its_bytes)
{
    static struct calls calls;
    void *data = host_noise(LARGE);
    void *back = host_zeros(LARGE);
    cl_event read =
        ENQUEUE(clEnqueueReadBuffer, cl.queue, buffer_with(data, LARGE), CL_FALSE, 0, LARGE, back, NOW);
    OK(clSetEventCallback(read, CL_COMPLETE, note_call, &calls));
    OK(clFlush(cl.queue));
    assert_int_equal(await_call(&calls), CL_COMPLETE);
    assert_bytes(back, data, LARGE);
}

struct follow_up {
    cl_command_queue queue;
    cl_mem words;
    cl_event gate;
    struct calls calls;
};

static void CL_CALLBACK enqueue_follow_up(cl_event event, cl_int status, void *data)
{
    struct follow_up *next = data;
    status |= clEnqueueFillBuffer(next->queue, next->words, &(cl_uint){8}, sizeof(cl_uint), 0, WORD_BYTES,
                                  NO_EVENTS);
    status |= clFlush(next->queue);
    status |= clSetUserEventStatus(next->gate, CL_COMPLETE);
    note_call(event, status, &next->calls);
}

TEST(a_callback_may_enqueue_flush_and_set_a_user_event)
{
    static struct follow_up next;
    next = (struct follow_up){.queue = cl.queue, .words = word_buffer(0), .gate = new_gate()};
    cl_command_queue first = new_queue(0);
    OK(clSetEventCallback(advance(first, word_buffer(0), 1, NULL), CL_COMPLETE, enqueue_follow_up, &next));
    OK(clFlush(first));
    wait_for(next.gate);
    OK(await_call(&next.calls));
    assert_words(next.words, 8);
}
