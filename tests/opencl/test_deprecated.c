/* Calls that later versions of OpenCL replaced. Those for images are with the images. */
#include "fixture.h"

TEST(a_task_is_one_work_item)
{
    cl_kernel kernel = advance_kernel();
    cl_mem words = word_buffer(1);
    SET_ARG(kernel, 0, cl_mem, words);
    SET_ARG(kernel, 1, cl_uint, 1);
    OK(clEnqueueTask(cl.queue, kernel, NO_EVENTS));
    assert_bytes(contents(words), (cl_uint[]){4, 1}, 2 * sizeof(cl_uint));
}

TEST(the_old_barrier_and_marker_order_commands)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem words = word_buffer(0);
    cl_event gate = new_gate();
    advance(queue, words, 1, gate);
    OK(clEnqueueBarrier(queue));
    advance(queue, words, 2, NULL);
    cl_event marker = ENQUEUE(clEnqueueMarker, queue);
    assert_held_back(marker);
    open_gate(gate);
    wait_for(marker);
    assert_words(words, 5);
    FAILS(CL_INVALID_VALUE, clEnqueueMarker(queue, NULL));
}

TEST(an_enqueued_wait_holds_back_later_commands)
{
    cl_mem words = word_buffer(0);
    cl_event gate = new_gate();
    OK(clEnqueueWaitForEvents(cl.queue, 1, &gate));
    assert_held_back(advance(cl.queue, words, 1, NULL));
    open_gate(gate);
    assert_words(words, 1);
    FAILS(CL_INVALID_VALUE, clEnqueueWaitForEvents(cl.queue, 0, NULL));
}

TEST(builds_work_after_the_compiler_is_unloaded)
{
    OK(clUnloadCompiler());
    OK(clUnloadPlatformCompiler(cl.platform));
    assert_advances(built(advance_source, NULL));
}
