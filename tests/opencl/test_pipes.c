/* Pipes. */
#include "fixture.h"

static const char *require_pipes(void)
{
    return require_opencl_c_2(CL_DEVICE_MAX_PIPE_ARGS, "pipes");
}

TEST(packets_pass_from_one_kernel_to_the_next)
{
    cl_program program = built("kernel void produce(write_only pipe uint out) {\n"
                               "    for (uint i = 0; i < 16; i++) write_pipe(out, &i);\n"
                               "}\n"
                               "kernel void consume(read_only pipe uint in, global uint *out) {\n"
                               "    for (uint i = 0; i < 16; i++) read_pipe(in, out + i);\n"
                               "}\n",
                               require_pipes());
    cl_kernel produce = NEW(clCreateKernel, program, "produce");
    cl_kernel consume = NEW(clCreateKernel, program, "consume");
    cl_mem pipe = NEW(clCreatePipe, cl.context, 0, sizeof(cl_uint), WORDS, NULL);
    cl_mem out = word_buffer(99);
    SET_ARG(produce, 0, cl_mem, pipe);
    SET_ARG(consume, 0, cl_mem, pipe);
    SET_ARG(consume, 1, cl_mem, out);
    launch(cl.queue, produce, 1, NULL);
    launch(cl.queue, consume, 1, NULL);
    const cl_uint *packets = contents(out);
    for (cl_uint i = 0; i < WORDS; i++) assert_int_equal(packets[i], i);
}

TEST(a_pipe_describes_itself)
{
    require_pipes();
    cl_mem pipe = NEW(clCreatePipe, cl.context, 0, 8, 100, NULL);
    assert_int_equal(MEM_INFO(cl_mem_object_type, pipe, CL_MEM_TYPE), CL_MEM_OBJECT_PIPE);
    assert_int_equal(INFO(cl_uint, clGetPipeInfo, pipe, CL_PIPE_PACKET_SIZE), 8);
    assert_int_equal(INFO(cl_uint, clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS), 100);
    REFUSED(CL_INVALID_PIPE_SIZE, clCreatePipe, cl.context, 0, 0, 100, NULL);
}

TEST(a_device_without_pipes_refuses_them)
{
    require(cl.version >= 300 && !DEVICE_INFO(cl_bool, CL_DEVICE_PIPE_SUPPORT), "a 3.0 device without pipes");
    REFUSED(CL_INVALID_OPERATION, clCreatePipe, cl.context, 0, 8, 100, NULL);
}
