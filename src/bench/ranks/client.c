/* This calls Yonder's ICD directly. The loader reads its settings once, and MPI_Init may have made it do so
 * already, through hwloc. */
#define CL_TARGET_OPENCL_VERSION 120
#include "bench/ranks/client.h"

#include "bench/ranks/pattern.h"
#include "bench/ranks/prefix.h"
#include "bench/ranks/team.h"

#include <CL/cl_icd.h>
#include <CL/cl_wwu_dcl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <yonder/bench.h>

enum { MOST_DEVICES = 256 };

struct client {
    const cl_icd_dispatch *cl;
    cl_platform_id platform;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem counter, buffer;
    cl_uint kernels_run;
    uint8_t *written, *read_back;
    uint64_t seed;
};

static bool succeeded(cl_int status, const char *what, struct problem *problem)
{
    return status == CL_SUCCESS ||
           FAIL(problem, "rank %d cannot %s: OpenCL error %d", yonder_bench_rank(), what, status);
}

static bool find_platform(cl_platform_id *platform, struct problem *problem)
{
    char *path = INSTALLED("lib/libyonder-icd.so", problem);
    if (!path) return false;
    void *library = dlopen(path, RTLD_NOW);
    free(path);
    if (!library) return FAIL(problem, "%s", dlerror());
    clIcdGetPlatformIDsKHR_fn get_platforms =
        (clIcdGetPlatformIDsKHR_fn)dlsym(library, "clIcdGetPlatformIDsKHR");
    return succeeded(get_platforms(1, platform, NULL), "use Yonder's platform", problem);
}

static bool open_queue(struct client *client, unsigned index, struct problem *problem)
{
    if (!find_platform(&client->platform, problem)) return false;
    cl_platform_id platform = client->platform;
    const cl_icd_dispatch *cl = client->cl = *(const cl_icd_dispatch **)platform;
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    cl_int status = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count);
    if (status != CL_SUCCESS || index >= count)
        return FAIL(problem, "rank %d finds no device %u there; see 'yonder devices'", yonder_bench_rank(),
                    index);
    client->context = cl->clCreateContext(NULL, 1, &devices[index], NULL, NULL, &status);
    if (status == CL_SUCCESS)
        client->queue = cl->clCreateCommandQueue(client->context, devices[index], 0, &status);
    return succeeded(status, "make a context and a queue", problem);
}

static bool make_buffers(struct client *client, size_t capacity, struct problem *problem)
{
    cl_int status;
    client->written = team_allocate(capacity, 1);
    client->read_back = team_allocate(capacity, 1);
    client->buffer = client->cl->clCreateBuffer(client->context, CL_MEM_READ_WRITE, capacity, NULL, &status);
    if (status == CL_SUCCESS)
        client->counter = client->cl->clCreateBuffer(client->context, CL_MEM_COPY_HOST_PTR, sizeof(cl_uint),
                                                     &(cl_uint){0}, &status);
    return succeeded(status, "make its buffers", problem);
}

static bool build_kernel(struct client *client, struct problem *problem)
{
    const char *source = "kernel void count(global uint *counter) { ++*counter; }";
    const cl_icd_dispatch *cl = client->cl;
    cl_int status;
    client->program = cl->clCreateProgramWithSource(client->context, 1, &source, NULL, &status);
    if (status == CL_SUCCESS) status = cl->clBuildProgram(client->program, 0, NULL, NULL, NULL, NULL);
    if (status == CL_SUCCESS) client->kernel = cl->clCreateKernel(client->program, "count", &status);
    if (status == CL_SUCCESS)
        status = cl->clSetKernelArg(client->kernel, 0, sizeof(cl_mem), (void *)&client->counter);
    return succeeded(status, "build a kernel", problem);
}

struct client *client_open(unsigned device, size_t capacity, struct problem *problem)
{
    struct client *client = team_allocate(1, sizeof *client);
    client->seed = (uint64_t)yonder_bench_rank() << 32;
    if (open_queue(client, device, problem) && make_buffers(client, capacity, problem) &&
        build_kernel(client, problem))
        return client;
    client_close(client);
    return NULL;
}

#define EXTENSION(client, name) \
    ((name##_fn)(client)->cl->clGetExtensionFunctionAddressForPlatform((client)->platform, #name))

/* Otherwise the end of the root's server would be reported as a loss. */
static void disconnect(const struct client *client)
{
    cl_compute_node_WWU node = NULL;
    EXTENSION(client, clGetComputeNodesWWU)(client->platform, 1, &node, NULL);
    if (node) EXTENSION(client, clReleaseComputeNodeWWU)(node);
}

void client_close(struct client *client)
{
    if (!client) return;
    if (client->kernel) client->cl->clReleaseKernel(client->kernel);
    if (client->program) client->cl->clReleaseProgram(client->program);
    if (client->counter) client->cl->clReleaseMemObject(client->counter);
    if (client->buffer) client->cl->clReleaseMemObject(client->buffer);
    if (client->queue) client->cl->clReleaseCommandQueue(client->queue);
    if (client->context) client->cl->clReleaseContext(client->context);
    if (client->cl) disconnect(client);
    free(client->written);
    free(client->read_back);
    free(client);
}

static cl_int read_buffer(const struct client *client, cl_mem buffer, void *data, size_t size)
{
    return client->cl->clEnqueueReadBuffer(client->queue, buffer, CL_TRUE, 0, size, data, 0, NULL, NULL);
}

static cl_int run_kernel(struct client *client)
{
    client->kernels_run++;
    cl_int status = client->cl->clEnqueueNDRangeKernel(client->queue, client->kernel, 1, NULL, &(size_t){1},
                                                       NULL, 0, NULL, NULL);
    return status == CL_SUCCESS ? client->cl->clFinish(client->queue) : status;
}

bool client_run_kernels(struct client *client, unsigned ms, double *kernels_a_second, struct problem *problem)
{
    cl_uint before = client->kernels_run, counted = 0;
    yonder_bench_timer timer;
    yonder_bench_timer_start(&timer);
    do {
        if (!succeeded(run_kernel(client), "run a kernel", problem)) return false;
    } while (yonder_bench_timer_ms(&timer) < ms);
    *kernels_a_second = (client->kernels_run - before) / yonder_bench_timer_s(&timer);
    if (!succeeded(read_buffer(client, client->counter, &counted, sizeof counted), "read", problem))
        return false;
    return counted == client->kernels_run || FAIL(problem, "rank %d ran %u kernels, but they counted %u",
                                                  yonder_bench_rank(), client->kernels_run, counted);
}

static cl_int write_and_read(const struct client *client, size_t size)
{
    cl_int status = client->cl->clEnqueueWriteBuffer(client->queue, client->buffer, CL_FALSE, 0, size,
                                                     client->written, 0, NULL, NULL);
    return status == CL_SUCCESS ? read_buffer(client, client->buffer, client->read_back, size) : status;
}

bool client_transfer(struct client *client, unsigned ms, size_t size, double *mb_a_second,
                     struct problem *problem)
{
    size_t moved = 0;
    pattern_fill(client->written, size, ++client->seed);
    yonder_bench_timer timer;
    yonder_bench_timer_start(&timer);
    do {
        if (!succeeded(write_and_read(client, size), "write and read", problem)) return false;
        moved += 2 * size;
    } while (yonder_bench_timer_ms(&timer) < ms);
    *mb_a_second = (double)moved / yonder_bench_timer_us(&timer);
    return pattern_check(client->read_back, size, client->seed, problem);
}
