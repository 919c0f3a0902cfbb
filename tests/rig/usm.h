/* cl_intel_unified_shared_memory on the rig. */
#pragma once

#include "rig.h"

#define USM(name) ((name##INTEL_fn)clGetExtensionFunctionAddressForPlatform(cl.platform, #name "INTEL"))

static inline void *host_usm(size_t size)
{
    return keep(CHECKED(USM(clHostMemAlloc), cl.context, NULL, size, 0), KIND_USM);
}

static inline void *device_usm(cl_device_id device, size_t size)
{
    return keep(CHECKED(USM(clDeviceMemAlloc), cl.context, device, NULL, size, 0), KIND_USM);
}

/* It belongs to a device only where there is no other. */
static inline void *shared_usm(size_t size)
{
    cl_device_id device = cl.device_count == 1 ? cl.device : NULL;
    return keep(CHECKED(USM(clSharedMemAlloc), cl.context, device, NULL, size, 0), KIND_USM);
}

static inline void set_pointer(cl_kernel kernel, cl_uint index, const void *address)
{
    OK(USM(clSetKernelArgMemPointer)(kernel, index, address));
}

static inline void copy_now(void *to, const void *from, size_t size)
{
    OK(USM(clEnqueueMemcpy)(cl.queue, CL_TRUE, to, from, size, NO_EVENTS));
}

static inline void allow_indirect_access(cl_kernel kernel)
{
    static const cl_kernel_exec_info names[] = {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                                CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                                CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL};
    for (size_t i = 0; i < COUNT(names); i++)
        OK(clSetKernelExecInfo(kernel, names[i], sizeof(cl_bool), &(cl_bool){CL_TRUE}));
}
