#include "cluster.h"

enum { MOST_OBJECTS = 64 };

cl_platform_id platform;
cl_uint device_count;
cl_device_id devices[MOST_DEVICES];
cl_context context;
cl_command_queue queues[MOST_DEVICES];
cl_program program;

static cl_mem buffers[MOST_OBJECTS];
static cl_kernel kernels[MOST_OBJECTS];
static size_t buffer_count, kernel_count;

/* `compose` chains two maps x -> ax + b, which is associative but not commutative. */
static const char *source =
    "#define I get_global_id(0)\n"
    "kernel void add(global uint *words, uint value) { words[I] += value; }\n"
    "kernel void peek(global uint *out, global const uint *in, uint at) { *out = in[at]; }\n"
    "kernel void compose(global uint2 *second, uint mask, global uint2 *first) {\n"
    "    first[I] = (uint2)(first[I].x * second[I].x, first[I].y * second[I].x + second[I].y) & mask;\n"
    "}\n";

void check_outcome(cl_int status, cl_int expected, const char *call)
{
    if (status != expected) printf("%d instead of %d\n", status, expected);
    check_truth(status == expected, call);
}

void *extension(const char *name)
{
    if (!platform) OK(clGetPlatformIDs(1, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    check_truth(function != NULL, name);
    return function;
}

void find_devices(void)
{
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &device_count));
    EXPECT(device_count <= MOST_DEVICES);
}

void cluster_open(void)
{
    find_devices();
    context = MADE(clCreateContext, NULL, device_count, devices, NULL, NULL);
    for (cl_uint i = 0; i < device_count; i++)
        queues[i] = MADE(clCreateCommandQueue, context, devices[i], CL_QUEUE_PROFILING_ENABLE);
}

void cluster_finish(void)
{
    for (cl_uint i = 0; i < device_count; i++) OK(clFinish(queues[i]));
}

void cluster_close(void)
{
    while (kernel_count) OK(clReleaseKernel(kernels[--kernel_count]));
    while (buffer_count) OK(clReleaseMemObject(buffers[--buffer_count]));
    if (program) OK(clReleaseProgram(program));
    program = NULL;
    for (cl_uint i = 0; i < device_count; i++) OK(clReleaseCommandQueue(queues[i]));
    OK(clReleaseContext(context));
}

static cl_mem keep(cl_mem buffer)
{
    EXPECT(buffer_count < MOST_OBJECTS);
    return buffers[buffer_count++] = buffer;
}

cl_mem buffer_of(size_t size)
{
    return keep(MADE(clCreateBuffer, context, 0, size, NULL));
}

cl_mem part_of(cl_mem whole, size_t offset, size_t size)
{
    const cl_buffer_region region = {offset, size};
    return keep(MADE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
}

cl_kernel kernel_of(const char *name)
{
    if (!program) {
        program = MADE(clCreateProgramWithSource, context, 1, &source, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    }
    EXPECT(kernel_count < MOST_OBJECTS);
    return kernels[kernel_count++] = MADE(clCreateKernel, program, name);
}

void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer)
{
    OK(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
}

void fill(cl_uint device, cl_mem buffer, size_t offset, size_t size, cl_uint value)
{
    OK(clEnqueueFillBuffer(queues[device], buffer, &value, WORD, offset, size, NO_EVENTS));
    OK(clFinish(queues[device]));
}

void expect_words(cl_uint device, cl_mem buffer, size_t offset, size_t size, cl_uint value)
{
    cl_uint *words = calloc(size, 1);
    OK(clEnqueueReadBuffer(queues[device], buffer, CL_TRUE, offset, size, words, NO_EVENTS));
    for (size_t i = 0; i < size / WORD; i++) GIVES((cl_int)value, (cl_int)words[i]);
    free(words);
}

cl_uint peek(cl_uint device, cl_mem buffer, size_t offset)
{
    cl_kernel kernel = kernel_of("peek");
    cl_mem out = buffer_of(WORD);
    cl_uint word = 0;
    set_buffer(kernel, 0, out);
    set_buffer(kernel, 1, buffer);
    OK(clSetKernelArg(kernel, 2, WORD, &(cl_uint){(cl_uint)(offset / WORD)}));
    OK(clEnqueueTask(queues[device], kernel, NO_EVENTS));
    OK(clEnqueueReadBuffer(queues[device], out, CL_TRUE, 0, WORD, &word, NO_EVENTS));
    return word;
}

cl_int status_of(cl_event event)
{
    cl_int status = CL_COMPLETE;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

void expect_success(cl_event event, cl_command_type type)
{
    cl_command_type told = 0;
    OK(clWaitForEvents(1, &event));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof told, &told, NULL));
    EXPECT(told == type);
    OK(clReleaseEvent(event));
}

void expect_failure(cl_event event)
{
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &event));
    EXPECT(status_of(event) < 0);
    OK(clReleaseEvent(event));
}

void open_gate(cl_event gate, cl_int status)
{
    OK(clSetUserEventStatus(gate, status));
    OK(clReleaseEvent(gate));
}
