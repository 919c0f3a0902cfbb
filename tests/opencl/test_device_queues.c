/* Kernels that enqueue kernels. */
#include "fixture.h"

static const char source[] = "void spawn(queue_t queue, global uint *out) {\n"
                             "    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(16), ^{ "
                             "out[get_global_id(0)] = 7; });\n"
                             "}\n"
                             "kernel void on_default(global uint *out) { spawn(get_default_queue(), out); }\n"
                             "kernel void on_given(global uint *out, queue_t queue) { spawn(queue, out); }\n";

static cl_kernel parent_kernel(const char *name)
{
    return build_kernel(source, require_opencl_c_2(CL_DEVICE_MAX_ON_DEVICE_QUEUES, "device queues"), name);
}

static cl_command_queue device_queue(cl_command_queue_properties more)
{
    const cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | more, 0};
    return keep(CHECKED(clCreateCommandQueueWithProperties, cl.context, cl.device, properties),
                KIND_DEVICE_QUEUE);
}

static void assert_child_runs(cl_kernel parent)
{
    cl_mem out = word_buffer(0);
    SET_ARG(parent, 0, cl_mem, out);
    launch(cl.queue, parent, 1, NULL);
    assert_words(out, 7);
}

static cl_command_queue default_queue(void)
{
    return INFO(cl_command_queue, clGetCommandQueueInfo, cl.queue, CL_QUEUE_DEVICE_DEFAULT);
}

TEST(a_child_runs_on_the_default_queue)
{
    cl_kernel parent = parent_kernel("on_default");
    cl_command_queue queue = device_queue(CL_QUEUE_ON_DEVICE_DEFAULT);
    assert_ptr_equal(default_queue(), queue);
    assert_ptr_equal(device_queue(CL_QUEUE_ON_DEVICE_DEFAULT), queue);
    assert_child_runs(parent);
}

TEST(a_child_runs_on_a_queue_given_as_an_argument)
{
    cl_kernel parent = parent_kernel("on_given");
    cl_command_queue queue = device_queue(0);
    assert_int_equal(INFO(cl_uint, clGetCommandQueueInfo, queue, CL_QUEUE_SIZE),
                     DEVICE_INFO(cl_uint, CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE));
    SET_ARG(parent, 1, cl_command_queue, queue);
    assert_child_runs(parent);
}

TEST(the_default_queue_can_be_replaced)
{
    require_version(210);
    cl_kernel parent = parent_kernel("on_default");
    device_queue(CL_QUEUE_ON_DEVICE_DEFAULT);
    cl_command_queue replacement = device_queue(0);
    OK(clSetDefaultDeviceCommandQueue(cl.context, cl.device, replacement));
    assert_ptr_equal(default_queue(), replacement);
    assert_child_runs(parent);
}
