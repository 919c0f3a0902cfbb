/* A driver's entry points of cl_intel_unified_shared_memory. */
#pragma once

#include "wire/opencl.h"

struct usm {
    clHostMemAllocINTEL_fn allocate_host; /* NULL, like all, where the device lacks the extension */
    clDeviceMemAllocINTEL_fn allocate_device;
    clSharedMemAllocINTEL_fn allocate_shared;
    clMemFreeINTEL_fn free;
    clEnqueueMemcpyINTEL_fn copy;
    clEnqueueMemFillINTEL_fn fill;
    clSetKernelArgMemPointerINTEL_fn set_argument;
};

struct usm usm_of(cl_platform_id platform, cl_device_id device);
