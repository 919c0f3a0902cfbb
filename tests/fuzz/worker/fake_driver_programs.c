/* Programs and kernels. Every program has the same two kernels, and only the first has argument info. */
#include "worker/fake_driver.h"

#include <stdlib.h>

enum { KERNEL_COUNT = 2, OWN_KERNEL = KERNEL_COUNT };

static const char binary[] = "native bytes";

static const struct parameter {
    const char *type;
    cl_uint address;
    cl_int refusal; /* of a null handle */
} parameters[] = {
    {"int*", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_SUCCESS},
    {"int", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_SUCCESS},
    {"int*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_INVALID_ARG_VALUE},
    {"image2d_t", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_INVALID_MEM_OBJECT},
    {"sampler_t", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_INVALID_SAMPLER},
};

static cl_program make_program(cl_context context, struct blob content, cl_int *status)
{
    thing_of(context, CONTEXT);
    touch(content.data, content.size);
    return thing_new(PROGRAM, 0, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *sizes, cl_int *status)
{
    return make_program(context, text_blob(*texts), status);
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t size, cl_int *status)
{
    return make_program(context, (struct blob){il, size}, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    things_check(devices, count, DEVICE);
    touch(statuses, count * sizeof *statuses);
    for (cl_uint i = 0; i < count; i++) touch(binaries[i], sizes[i]);
    return make_program(context, (struct blob){0}, status);
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const char *names, cl_int *status)
{
    things_check(devices, count, DEVICE);
    return make_program(context, text_blob(names), status);
}

cl_int clRetainProgram(cl_program program)
{
    thing_of(program, PROGRAM)->references++;
    return CL_SUCCESS;
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size, const void *value)
{
    thing_of(program, PROGRAM);
    touch(value, size);
    return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data)
{
    things_check(devices, count, DEVICE);
    thing_of(program, PROGRAM)->options = options ? strdup(options) : NULL;
    return driver_fails() ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **names,
                        void (*notify)(cl_program, void *), void *data)
{
    things_check(headers, header_count, PROGRAM);
    for (cl_uint i = 0; i < header_count; i++) touch(names[i], strlen(names[i]) + 1);
    return clBuildProgram(program, count, devices, options, notify, data);
}

cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, void (*notify)(cl_program, void *),
                         void *data, cl_int *status)
{
    things_check(devices, count, DEVICE);
    things_check(inputs, input_count, PROGRAM);
    return make_program(context, text_blob(options), status);
}

/* The log repeats the options, so it has the paths of included files in it. */
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             INFO_PARAMETERS)
{
    const char *options = thing_of(program, PROGRAM)->options;
    thing_of(device, DEVICE);
    return name == CL_PROGRAM_BUILD_LOG && options ? INFO_TEXT(options) : CL_INVALID_VALUE;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, INFO_PARAMETERS)
{
    thing_of(program, PROGRAM);
    if (name != CL_PROGRAM_BINARIES)
        return INFO_OF(size_t, name == CL_PROGRAM_BINARY_SIZES ? sizeof binary : 0);
    memcpy(*(void **)out, binary, sizeof binary);
    return CL_SUCCESS;
}

/* ---- Kernels ---- */

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *out, cl_uint *count)
{
    cl_int status = CL_SUCCESS;
    thing_of(program, PROGRAM);
    for (cl_uint i = 0; i < room && !status; i++) out[i] = thing_new(KERNEL, i, &status);
    if (count) *count = KERNEL_COUNT;
    return status;
}

/* Only the worker's own kernel is made by name. */
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    thing_of(program, PROGRAM);
    return thing_new(KERNEL, OWN_KERNEL, status);
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, INFO_PARAMETERS)
{
    const char *text = thing_of(kernel, KERNEL)->number ? "second" : "first";
    return name == CL_KERNEL_NUM_ARGS ? INFO_OF(cl_uint, COUNT(parameters)) : INFO_TEXT(text);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, INFO_PARAMETERS)
{
    if (thing_of(kernel, KERNEL)->number) return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    bool is_image = parameters[index].refusal == CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return INFO_OF(cl_uint, parameters[index].address);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
        return INFO_OF(cl_uint, is_image ? CL_KERNEL_ARG_ACCESS_READ_ONLY : CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return INFO_OF(cl_ulong, 0);
    default: return INFO_TEXT(parameters[index].type);
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                INFO_PARAMETERS)
{
    return INFO_OF(size_t, thing_of(kernel, KERNEL)->number + thing_of(device, DEVICE)->number);
}

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t input_size, const void *input, INFO_PARAMETERS)
{
    touch(input, input_size);
    return clGetKernelWorkGroupInfo(kernel, device, name, room, out, size_out);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (thing_of(kernel, KERNEL)->number == OWN_KERNEL) {
        touch(value, value ? size : 0);
        return CL_SUCCESS;
    }
    if (index >= COUNT(parameters)) return CL_INVALID_ARG_INDEX;
    const struct parameter *parameter = &parameters[index];
    if (!value && parameter->address == CL_KERNEL_ARG_ADDRESS_LOCAL) return CL_SUCCESS;
    if (!value) return index == 0 && size == sizeof(cl_mem) ? CL_SUCCESS : CL_INVALID_ARG_VALUE;
    touch(value, size);
    bool is_null = blob_equal((struct blob){value, size}, (struct blob){&(cl_mem){NULL}, sizeof(cl_mem)});
    return is_null ? parameter->refusal : CL_SUCCESS;
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer)
{
    return clSetKernelArg(kernel, index, sizeof pointer, &pointer);
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value)
{
    return clSetKernelArg(kernel, 0, size, value);
}

static cl_int suggest_local_size(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, size_t *local)
{
    thing_of(queue, QUEUE);
    thing_of(kernel, KERNEL);
    for (cl_uint i = 0; i < dimensions; i++) local[i] = offset[i] + global[i];
    return CL_SUCCESS;
}

static void *allocate_host(cl_context context, const cl_mem_properties_intel *properties, size_t size,
                           cl_uint alignment, cl_int *status)
{
    if (properties) touch(properties, 3 * sizeof *properties);
    return clSVMAlloc(context, 0, size, alignment);
}

static void *allocate_usm(cl_context context, cl_device_id device, const cl_mem_properties_intel *properties,
                          size_t size, cl_uint alignment, cl_int *status)
{
    thing_of(device, DEVICE);
    return allocate_host(context, properties, size, alignment, status);
}

static cl_int free_usm(cl_context context, void *memory)
{
    clSVMFree(context, memory);
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    if (strcmp(name, "clHostMemAllocINTEL") == 0) return allocate_host;
    if (strcmp(name, "clDeviceMemAllocINTEL") == 0) return allocate_usm;
    if (strcmp(name, "clSharedMemAllocINTEL") == 0) return allocate_usm;
    if (strcmp(name, "clMemFreeINTEL") == 0) return free_usm;
    if (strcmp(name, "clEnqueueMemcpyINTEL") == 0) return clEnqueueSVMMemcpy;
    if (strcmp(name, "clEnqueueMemFillINTEL") == 0) return clEnqueueSVMMemFill;
    if (strcmp(name, "clSetKernelArgMemPointerINTEL") == 0) return clSetKernelArgSVMPointer;
    if (strcmp(name, "clCreateProgramWithILKHR") == 0) return clCreateProgramWithIL;
    return strcmp(name, "clGetKernelSuggestedLocalWorkSizeKHR") == 0 ? suggest_local_size : NULL;
}
