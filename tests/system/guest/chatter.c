/* Small calls, each NUMBER times, that must not wait for the server. */
#include "guest.h"

static cl_mem words;
static cl_kernel kernel;
static cl_event *events;

static void repeat(void (*step)(cl_uint round))
{
    rig_open();
    words = new_buffer(KIB);
    kernel = new_kernel("add", words, 1);
    for (cl_uint round = 0; round < number; round++) step(round);
    OK(clFinish(rig.queue));
}

static void make_and_release_buffer(cl_uint round)
{
    cl_mem buffer = new_buffer(KIB + round);
    OK(clEnqueueFillBuffer(rig.queue, buffer, "", 1, 0, KIB, NO_EVENTS)); /* so that the server has it */
    OK(clReleaseMemObject(buffer));
}

SCENARIO(buffers)
{
    repeat(make_and_release_buffer);
}

static void query(cl_uint round)
{
    (void)round;
    char value[4096];
    cl_uint count;
    OK(clGetDeviceInfo(rig.device, CL_DEVICE_NAME, sizeof value, value, NULL));
    OK(clGetContextInfo(rig.context, CL_CONTEXT_DEVICES, sizeof value, value, NULL));
    OK(clGetMemObjectInfo(words, CL_MEM_SIZE, sizeof value, value, NULL));
    OK(clGetProgramBuildInfo(rig.program, rig.device, CL_PROGRAM_BUILD_STATUS, sizeof value, value, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof value, value, NULL));
    OK(clGetKernelWorkGroupInfo(kernel, rig.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof value, value, NULL));
    OK(clGetSupportedImageFormats(rig.context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &count));
}

SCENARIO(queries)
{
    repeat(query);
}

static void finish(cl_uint round)
{
    if (round == 0) OK(launch(kernel, 1, NULL));
    OK(clFinish(rig.queue));
}

SCENARIO(idle_finishes)
{
    repeat(finish);
}

static void set_and_launch(cl_uint round)
{
    OK(clSetKernelArg(kernel, 1, sizeof round, &round));
    OK(launch(kernel, 1, events ? &events[round] : NULL));
}

SCENARIO(launches)
{
    repeat(set_and_launch);
}

SCENARIO(stamps)
{
    events = calloc(number, sizeof(cl_event));
    if (!events) abort();
    repeat(set_and_launch);
    for (size_t i = 0; i < number; i++) {
        cl_ulong start, end;
        OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        EXPECT(start > 0 && start <= end);
    }
}

static void read_word(cl_uint round)
{
    cl_uint word;
    OK(clEnqueueFillBuffer(rig.queue, words, &round, sizeof round, 0, KIB, NO_EVENTS));
    OK(clEnqueueReadBuffer(rig.queue, words, CL_TRUE, 0, sizeof word, &word, NO_EVENTS));
    EXPECT(word == round);
}

/* The opposite: each of these has to wait. */
SCENARIO(blocking_reads)
{
    repeat(read_word);
}
