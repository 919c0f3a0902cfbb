/* Faults on the second node, while it is still open whether a kernel there has written through `const`. Its
 * server has the unreliable_driver layer, which holds up the digest's build while the file `hold` exists. */
#include "cluster.h"
#include "unreliable_driver.h"

#include <unistd.h>

enum { SIZE = FAILING_ITEMS * WORD };

static const char *source = "kernel void add(global const uint *fixed, uint value) {\n"
                            "    if (value) ((global uint *)fixed)[get_global_id(0)] += value;\n"
                            "}\n"
                            "kernel void add_and_linger(global const uint *fixed) {\n"
                            "    ((volatile global uint *)fixed)[0] += 1;\n"
                            "    for (volatile uint i = 0; i < 100000000; i++) continue;\n"
                            "}\n";

static cl_kernel kernel;
static cl_event following;

/* Both nodes have had ones, and the second has added `value` to the first word. */
static cl_mem leave_in_doubt(cl_uint value)
{
    cluster_open();
    cl_mem buffer = new_buffer(SIZE);
    kernel = build_kernel(source, NULL, "add");
    fill(0, buffer, 0, SIZE, 1);
    EXPECT(fclose(fopen("hold", "w")) == 0);
    set_buffer(kernel, 0, buffer);
    SET_ARG(kernel, 1, cl_uint, value);
    wait_for(launch(cl.queues[1], kernel, 1, NULL));
    return buffer;
}

SCENARIO(failure_before_the_verdict)
{
    cl_mem buffer = leave_in_doubt(1);
    cl_event failing = NULL;
    SET_ARG(kernel, 1, cl_uint, 0);
    OK(clEnqueueNDRangeKernel(cl.queues[1], kernel, 1, NULL, XYZ(FAILING_ITEMS, 1, 1), NULL, NOW, &failing));
    expect_failure(failing);
    FAILS(CL_OUT_OF_RESOURCES, clFinish(cl.queues[1]));
    EXPECT(unlink("hold") == 0);
    expect_words(0, buffer, 0, WORD, 2);
}

/* Both nodes have had ones. On the second a kernel has failed, and one that adds 1 to the first word has
 * reached the driver before that was known. */
static cl_mem fail_ahead_of_a_write(void)
{
    cluster_open();
    cl_mem buffer = new_buffer(SIZE);
    cl_kernel follower = build_kernel(source, NULL, "add_and_linger");
    cl_event gate = CHECKED(clCreateUserEvent, cl.context), failing = NULL;
    kernel = build_kernel(source, NULL, "add");
    fill(0, buffer, 0, SIZE, 1);
    expect_words(1, buffer, 0, SIZE, 1);
    set_buffer(kernel, 0, buffer);
    set_buffer(follower, 0, buffer);
    SET_ARG(kernel, 1, cl_uint, 0);
    OK(clEnqueueNDRangeKernel(cl.queues[1], kernel, 1, NULL, XYZ(FAILING_ITEMS, 1, 1), NULL, 1, &gate,
                              &failing));
    OK(clEnqueueNDRangeKernel(cl.queues[1], follower, 1, NULL, XYZ(1, 1, 1), NULL, NOW, &following));
    end_gate(gate, CL_COMPLETE);
    expect_failure(failing);
    return buffer;
}

/* A worker that has seen the failure in time does not run the follower. */
static cl_uint word_after_the_follower(void)
{
    FAILS(CL_OUT_OF_RESOURCES, clFinish(cl.queues[1]));
    return status_of(following) == CL_COMPLETE ? 2 : 1;
}

SCENARIO(write_behind_a_failure)
{
    cl_mem buffer = fail_ahead_of_a_write();
    expect_words(0, buffer, 0, WORD, word_after_the_follower());
}

/* The read finds that its node has given the bytes up, and a copy must not land on the follower's work. */
SCENARIO(read_behind_a_write_behind_a_failure)
{
    cl_mem buffer = fail_ahead_of_a_write();
    cl_uint word = 0;
    OK(clEnqueueReadBuffer(cl.queues[1], buffer, CL_FALSE, 0, WORD, &word, NO_EVENTS));
    const cl_uint expected = word_after_the_follower();
    EXPECT(word == expected);
    expect_words(0, buffer, 0, WORD, expected);
}

SCENARIO(death_before_the_verdict)
{
    cl_mem buffer = leave_in_doubt(0);
    fill(0, buffer, 0, SIZE, 5);
    expect_words(1, buffer, 0, SIZE, 5);
    await_test();
    while (clEnqueueMarkerWithWaitList(cl.queues[1], NO_EVENTS) == CL_SUCCESS) clFinish(cl.queues[1]);
    expect_words(0, buffer, 0, SIZE, 5);
}
