/* Platforms, devices, contexts, queues and memory. */
#include "worker/fake_driver.h"

#include <stdlib.h>

enum { LARGEST_MEMORY = 8 << 20, PARTS = 2 };

static struct thing devices[DEVICE_COUNT] = {
    {DEVICE, 1, UNIFIED_3_0}, {DEVICE, 1, DISCRETE_1_2}, {DEVICE, 1, OLD_1_1}};
static uint64_t until_failure;

void driver_fail_after(uint32_t count)
{
    until_failure = (uint64_t)count + 1;
}

bool driver_fails(void)
{
    return until_failure && --until_failure == 0;
}

struct thing *thing_of(const void *handle, enum type type)
{
    struct thing *thing = (struct thing *)handle;
    REQUIRE(thing && thing->type == type && thing->references);
    return thing;
}

void things_check(const void *handles, size_t count, enum type type)
{
    for (size_t i = 0; i < count; i++) thing_of(((void *const *)handles)[i], type);
}

static void *refuse(cl_int error, cl_int *status)
{
    if (status) *status = error;
    return NULL;
}

void *thing_new(enum type type, size_t number, cl_int *status)
{
    struct thing *thing = driver_fails() ? NULL : malloc(sizeof *thing);
    if (!thing) return refuse(CL_OUT_OF_RESOURCES, status);
    *thing = (struct thing){type, 1, number};
    if (status) *status = CL_SUCCESS;
    return thing;
}

cl_int thing_release(void *handle, enum type type)
{
    struct thing *thing = thing_of(handle, type);
    if (--thing->references) return CL_SUCCESS;
    if (thing->destructor) thing->destructor(handle, thing->destructor_data);
    free(thing);
    return CL_SUCCESS;
}

cl_int driver_answer(struct blob value, INFO_PARAMETERS)
{
    if (out) touch(out, room);
    if (driver_fails() || (out && room < value.size)) return CL_INVALID_VALUE;
    if (out && value.size) memcpy(out, value.data, value.size);
    if (size_out) *size_out = value.size;
    return CL_SUCCESS;
}

#define RELEASE(function, handle_type, type) \
    cl_int function(handle_type handle)      \
    {                                        \
        return thing_release(handle, type);  \
    }
RELEASE(clReleaseDevice, cl_device_id, DEVICE)
RELEASE(clReleaseContext, cl_context, CONTEXT)
RELEASE(clReleaseCommandQueue, cl_command_queue, QUEUE)
RELEASE(clReleaseMemObject, cl_mem, MEMORY)
RELEASE(clReleaseSampler, cl_sampler, SAMPLER)
RELEASE(clReleaseProgram, cl_program, PROGRAM)
RELEASE(clReleaseKernel, cl_kernel, KERNEL)
RELEASE(clReleaseEvent, cl_event, EVENT)

/* ---- Devices ---- */

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *out, cl_uint *count)
{
    *out = (cl_platform_id)devices;
    *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, INFO_PARAMETERS)
{
    return INFO_TEXT("Fake");
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                      cl_uint *count)
{
    for (*count = 0; *count < DEVICE_COUNT; ++*count) out[*count] = (cl_device_id)&devices[*count];
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, INFO_PARAMETERS)
{
    static const char *const versions[] = {
        [UNIFIED_3_0] = "OpenCL 3.0", [DISCRETE_1_2] = "OpenCL 1.2", [OLD_1_1] = "OpenCL 1.1"};
    size_t id = thing_of(device, DEVICE)->number;
    if (name == CL_DEVICE_VERSION || name == CL_DEVICE_NAME) return INFO_TEXT(versions[id]);
    if (name == CL_DEVICE_EXTENSIONS && id == DISCRETE_1_2)
        return INFO_TEXT("cl_intel_unified_shared_memory");
    return name == CL_DEVICE_HOST_UNIFIED_MEMORY ? INFO_OF(cl_bool, id == UNIFIED_3_0) : CL_INVALID_VALUE;
}

cl_int clCreateSubDevices(cl_device_id parent, const cl_device_partition_property *properties, cl_uint room,
                          cl_device_id *out, cl_uint *count)
{
    bool by_names = *properties == CL_DEVICE_PARTITION_BY_NAMES_EXT;
    if (by_names || *properties == CL_DEVICE_PARTITION_BY_COUNTS)
        while (*++properties != (by_names ? -1 : 0)) continue;
    touch(properties, 2 * sizeof *properties);
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < room && !status; i++)
        out[i] = thing_new(DEVICE, thing_of(parent, DEVICE)->number, &status);
    if (count) *count = PARTS;
    return status;
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong *host_time)
{
    *host_time = thing_of(device, DEVICE)->number;
    return CL_SUCCESS;
}

cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time)
{
    *device_time = 1;
    return clGetHostTimer(device, host_time);
}

/* ---- Contexts and queues ---- */

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *members,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status)
{
    things_check(members, count, DEVICE);
    if (count > 1) notify("this context is large", NULL, 0, data);
    return thing_new(CONTEXT, 0, status);
}

static void *make_in(cl_context context, enum type type, size_t number, cl_int *status)
{
    thing_of(context, CONTEXT);
    return thing_new(type, number, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties flags, cl_int *status)
{
    return make_in(context, QUEUE, thing_of(device, DEVICE)->number, status);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties, cl_int *status)
{
    for (; *properties; properties += 2) touch(properties, 3 * sizeof *properties);
    return clCreateCommandQueue(context, device, 0, status);
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue)
{
    thing_of(context, CONTEXT);
    return thing_of(queue, QUEUE)->number == thing_of(device, DEVICE)->number ? CL_SUCCESS
                                                                              : CL_INVALID_DEVICE;
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int *status)
{
    return make_in(context, SAMPLER, 0, status);
}

/* ---- Memory ---- */

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    if (size == 0 || size > LARGEST_MEMORY) return refuse(CL_INVALID_BUFFER_SIZE, status);
    if (host) touch((char *)host + size - 1, 1);
    return make_in(context, MEMORY, size, status);
}

cl_int clSetMemObjectDestructorCallback(cl_mem memory, void (*destructor)(cl_mem, void *), void *data)
{
    struct thing *thing = thing_of(memory, MEMORY);
    if (driver_fails()) return CL_OUT_OF_HOST_MEMORY;
    thing->destructor = destructor;
    thing->destructor_data = data;
    return CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *info,
                         cl_int *status)
{
    size_t size = ((const cl_buffer_region *)info)->size;
    if (size == 0 || size > thing_of(parent, MEMORY)->number) return refuse(CL_INVALID_VALUE, status);
    return thing_new(MEMORY, size, status);
}

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                    const cl_pipe_properties *properties, cl_int *status)
{
    return clCreateBuffer(context, flags, (size_t)packet_size * packets, NULL, status);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void *host,
                       cl_int *status)
{
    size_t element_size = 1 + format->image_channel_order % 16;
    if ((width | height | depth) >> 16) return refuse(CL_INVALID_IMAGE_SIZE, status);
    cl_mem image = clCreateBuffer(context, flags, width * height * depth * element_size, NULL, status);
    if (image) thing_of(image, MEMORY)->element_size = element_size;
    return image;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t row_pitch, void *host, cl_int *status)
{
    return clCreateImage3D(context, flags, format, width, height, 1, 0, 0, host, status);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *shape, void *host, cl_int *status)
{
    if (shape->buffer) thing_of(shape->buffer, MEMORY);
    return clCreateImage3D(context, flags, format, shape->image_width, shape->image_height,
                           shape->image_depth, 0, 0, host, status);
}

cl_int clGetImageInfo(cl_mem image, cl_image_info name, INFO_PARAMETERS)
{
    return INFO_OF(size_t, thing_of(image, MEMORY)->element_size);
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                                  cl_uint room, cl_image_format *out, cl_uint *count)
{
    thing_of(context, CONTEXT);
    touch(out, room * sizeof *out);
    *count = type; /* which may be more than there is room for */
    return CL_SUCCESS;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    thing_of(context, CONTEXT);
    return size > LARGEST_MEMORY || driver_fails() ? NULL : malloc(size);
}

void clSVMFree(cl_context context, void *memory)
{
    thing_of(context, CONTEXT);
    free(memory);
}
