#include "client/programs.h"

#include "common/harness.h"
#include "wire/opencl.h"

#include <stdlib.h>

#define NO_EVENTS 0, NULL, NULL

/* Asks for the size, and then for the value into a block of just that size. */
#define ASK(function, ...)                                              \
    do {                                                                \
        size_t size = 0;                                                \
        if (function(__VA_ARGS__, 0, NULL, &size) != CL_SUCCESS) break; \
        void *value = malloc(size);                                     \
        function(__VA_ARGS__, size, value, NULL);                       \
        free(value);                                                    \
    } while (0)

enum { MOST_DEVICES = 3, SMALL = 64, LARGE = 300 << 10 };

struct rig {
    cl_platform_id platform;
    cl_device_id devices[MOST_DEVICES];
    cl_uint count;
    cl_context context;
    cl_command_queue queues[MOST_DEVICES];
};

static void CL_CALLBACK notice(const char *text, const void *detail, size_t size, void *data)
{
    touch(text, strlen(text) + 1);
}

static void open_context(struct rig *rig, cl_uint most_devices)
{
    if (rig->count > most_devices) rig->count = most_devices;
    rig->context = clCreateContext(NULL, rig->count, rig->devices, notice, NULL, NULL);
    for (cl_uint i = 0; i < rig->count; i++)
        rig->queues[i] = clCreateCommandQueue(rig->context, rig->devices[i], CL_QUEUE_PROFILING_ENABLE, NULL);
}

static void describe(struct rig *rig)
{
    static const cl_device_info names[] = {CL_DEVICE_TYPE,
                                           CL_DEVICE_VERSION,
                                           CL_DEVICE_EXTENSIONS,
                                           CL_DEVICE_EXTENSIONS_WITH_VERSION,
                                           CL_DEVICE_NAME,
                                           CL_DEVICE_PARTITION_TYPES_EXT,
                                           CL_DEVICE_PARTITION_STYLE_EXT,
                                           CL_DEVICE_AFFINITY_DOMAINS_EXT};
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id *parts = calloc(MOST_DEVICES, sizeof(cl_device_id));
    cl_ulong times[2];
    for (cl_platform_info name = CL_PLATFORM_PROFILE; name <= CL_PLATFORM_NUMERIC_VERSION; name++)
        ASK(clGetPlatformInfo, rig->platform, name);
    clCreateSubDevices(rig->devices[0], equally, MOST_DEVICES, parts, NULL);
    for (size_t i = 0; i < COUNT(names); i++) ASK(clGetDeviceInfo, parts[0], names[i]);
    clGetDeviceAndHostTimer(rig->devices[0], &times[0], &times[1]);
    clReleaseDevice(parts[0]);
}

static void move_data(struct rig *rig)
{
    const size_t corner[3] = {0}, box[] = {4, 4, 1};
    cl_event event = NULL;
    open_context(rig, 1);
    cl_command_queue queue = rig->queues[0];
    cl_mem buffer = clCreateBuffer(rig->context, 0, LARGE, NULL, NULL);
    void *small = calloc(1, SMALL), *large = calloc(1, LARGE);
    clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, LARGE, large, NO_EVENTS);
    clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, SMALL, small, 0, NULL, &event);
    clEnqueueReadBufferRect(queue, buffer, CL_FALSE, corner, corner, box, 8, 0, 16, 0, small, NO_EVENTS);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, LARGE, large, NO_EVENTS);
    ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, SMALL, NO_EVENTS, NULL);
    void *inner = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 1, SMALL, NO_EVENTS, NULL);
    clEnqueueUnmapMemObject(queue, buffer, inner, NO_EVENTS);
    clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS);
    clReleaseEvent(event);
    clReleaseMemObject(buffer);
}

static void use_images(struct rig *rig)
{
    const size_t corner[3] = {0}, box[] = {4, 4, 1};
    const cl_image_format formats[] = {{CL_R, CL_UNORM_INT8}, {CL_sRGBx, CL_UNORM_INT8}};
    open_context(rig, 1);
    clGetSupportedImageFormats(rig->context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 1,
                               malloc(sizeof *formats), NULL);
    for (size_t i = 0; i < COUNT(formats); i++) {
        void *pixels = calloc(box[0] * box[1], i ? 4 : 1);
        cl_mem image = clCreateImage2D(rig->context, 0, &formats[i], box[0], box[1], 0, NULL, NULL);
        clEnqueueWriteImage(rig->queues[0], image, CL_FALSE, corner, box, 0, 0, pixels, NO_EVENTS);
        if (i == 0) clEnqueueReadImage(rig->queues[0], image, CL_TRUE, corner, box, 0, 0, pixels, NO_EVENTS);
        clReleaseMemObject(image);
    }
}

static void use_svm(struct rig *rig)
{
    open_context(rig, 1);
    void *shared = clSVMAlloc(rig->context, 0, SMALL, 0);
    if (!shared) return;
    clEnqueueSVMMap(rig->queues[0], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared, SMALL, NO_EVENTS);
    clEnqueueSVMUnmap(rig->queues[0], shared, NO_EVENTS);
    clFinish(rig->queues[0]);
    clSVMFree(rig->context, shared);
}

static void use_usm(struct rig *rig)
{
    open_context(rig, 1);
    char *shared = clHostMemAllocINTEL(rig->context, NULL, SMALL, 0, NULL);
    for (int turn = 0; shared && turn < 2; turn++) {
        shared[turn]++;
        clEnqueueMemsetINTEL(rig->queues[0], shared, 1, SMALL / 2, NO_EVENTS);
        clFinish(rig->queues[0]);
    }
    clMemBlockingFreeINTEL(rig->context, shared);
}

static cl_program from_source(const struct rig *rig)
{
    return clCreateProgramWithSource(rig->context, 1, (const char *[]){"code"}, NULL, NULL);
}

static void ask_about_kernel(const struct rig *rig, cl_kernel kernel)
{
    const size_t global = 8;
    ASK(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES);
    ASK(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_TYPE_NAME);
    ASK(clGetKernelWorkGroupInfo, kernel, rig->devices[0], CL_KERNEL_LOCAL_MEM_SIZE);
    ASK(clGetKernelWorkGroupInfo, kernel, rig->devices[0], CL_KERNEL_GLOBAL_WORK_SIZE);
    ASK(clGetKernelSubGroupInfo, kernel, rig->devices[0], CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL);
    clGetKernelSuggestedLocalWorkSizeKHR(rig->queues[0], kernel, 1, NULL, &global, malloc(sizeof global));
}

/* On each device in turn, so that one buffer moves from node to node, and a `const` one is compared. */
static void launch(struct rig *rig)
{
    const size_t size = 8;
    cl_kernel kernel = NULL;
    open_context(rig, MOST_DEVICES);
    cl_program program = from_source(rig);
    cl_mem buffer = clCreateBuffer(rig->context, 0, SMALL, NULL, NULL);
    cl_mem input = clCreateBuffer(rig->context, CL_MEM_COPY_HOST_PTR, SMALL, calloc(1, SMALL), NULL);
    cl_mem part =
        clCreateSubBuffer(input, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, size}, NULL);
    clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL);
    clCreateKernelsInProgram(program, 1, &kernel, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    clSetKernelArg(kernel, 1, 12, calloc(1, 12));
    clSetKernelArg(kernel, 2, SMALL, NULL);
    clSetKernelArg(kernel, 3, sizeof(cl_mem), &part);
    for (cl_uint i = 0; i < rig->count; i++) {
        clEnqueueNDRangeKernel(rig->queues[i], kernel, 1, NULL, &size, &size, NO_EVENTS);
        clFinish(rig->queues[i]);
    }
    ask_about_kernel(rig, kernel);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(part);
    clReleaseMemObject(input);
    clReleaseMemObject(buffer);
}

static void reload(const struct rig *rig, cl_program program)
{
    size_t sizes[MOST_DEVICES] = {0};
    const unsigned char *binaries[MOST_DEVICES];
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL) != CL_SUCCESS) return;
    for (size_t i = 0; i < MOST_DEVICES; i++) binaries[i] = sizes[i] ? calloc(1, sizes[i]) : NULL;
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL);
    cl_program loaded = clCreateProgramWithBinary(rig->context, rig->count, rig->devices, sizes, binaries,
                                                  calloc(rig->count, sizeof(cl_int)), NULL);
    clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL);
    clReleaseKernel(clCreateKernel(loaded, "work", NULL));
    clReleaseProgram(loaded);
}

static void compile_and_link(struct rig *rig)
{
    open_context(rig, MOST_DEVICES);
    cl_program compiled = from_source(rig);
    clCompileProgram(compiled, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL);
    ASK(clGetProgramBuildInfo, compiled, rig->devices[0], CL_PROGRAM_BUILD_LOG);
    cl_program linked = clLinkProgram(rig->context, 0, NULL, NULL, 1, &compiled, NULL, NULL, NULL);
    ASK(clGetProgramInfo, linked, CL_PROGRAM_KERNEL_NAMES);
    reload(rig, linked);
    clReleaseProgram(linked);
    clReleaseProgram(compiled);
}

static void (*const programs[])(struct rig *) = {describe, move_data,        use_images, use_svm,
                                                 launch,   compile_and_link, use_usm};

const unsigned program_count = COUNT(programs);

static void CL_CALLBACK note_destruction(cl_context context, void *has_context)
{
    *(bool *)has_context = false;
}

void program_run(unsigned number, bool *has_context)
{
    struct rig rig = {0};
    clGetPlatformIDs(1, &rig.platform, NULL);
    clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, rig.devices, &rig.count);
    programs[number % program_count](&rig);
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        clFinish(rig.queues[i]);
        clReleaseCommandQueue(rig.queues[i]);
    }
    *has_context = clSetContextDestructorCallback(rig.context, note_destruction, has_context) == CL_SUCCESS;
    clReleaseContext(rig.context);
}
