/* An OpenCL layer that gives a device the built-in kernel add_bytes. No driver at hand can run one of its
 * own. */
#include "layer.h"

static const char names[] = "add_bytes";

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t room, void *value,
                                          size_t *size_out)
{
    return name == CL_DEVICE_BUILT_IN_KERNELS ? answer_with(names, sizeof names, room, value, size_out)
                                              : driver->clGetDeviceInfo(device, name, room, value, size_out);
}

static cl_program CL_API_CALL create(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const char *wanted, cl_int *status)
{
    const char *source = "kernel void add_bytes(global char *a, global char *b, global char *sum)\n"
                         "{ size_t i = get_global_id(0); sum[i] = a[i] + b[i]; }";
    if (strcmp(wanted, names) != 0)
        return driver->clCreateProgramWithBuiltInKernels(context, count, devices, wanted, status);
    cl_program program = driver->clCreateProgramWithSource(context, 1, &source, NULL, status);
    if (program) *status = driver->clBuildProgram(program, count, devices, NULL, NULL, NULL);
    return program;
}

static const cl_icd_dispatch *layer_table(void)
{
    static const cl_icd_dispatch table = {.clGetDeviceInfo = get_device_info,
                                          .clCreateProgramWithBuiltInKernels = create};
    return &table;
}
