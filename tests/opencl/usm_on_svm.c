/* An OpenCL layer that gives a CPU driver with SVM as much of cl_intel_unified_shared_memory as a worker
 * calls. It checks nothing, and is not for programs.
 *
 * If USM_TAKEN_ADDRESS is set, it occupies the page there. */
#include "layer.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static void *CL_API_CALL allocate_host(cl_context context, const cl_mem_properties_intel *properties,
                                       size_t size, cl_uint alignment, cl_int *status)
{
    (void)properties, (void)alignment;
    void *address = driver->clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    if (status) *status = address ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
    return address;
}

static void *CL_API_CALL allocate(cl_context context, cl_device_id device,
                                  const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                                  cl_int *status)
{
    (void)device;
    return allocate_host(context, properties, size, alignment, status);
}

static cl_int CL_API_CALL free_usm(cl_context context, void *address)
{
    driver->clSVMFree(context, address);
    return CL_SUCCESS;
}

static void *CL_API_CALL find_function(cl_platform_id platform, const char *name)
{
    const struct {
        const char *name;
        void *function;
    } functions[] = {{"clHostMemAllocINTEL", (void *)allocate_host},
                     {"clDeviceMemAllocINTEL", (void *)allocate},
                     {"clSharedMemAllocINTEL", (void *)allocate},
                     {"clMemFreeINTEL", (void *)free_usm},
                     {"clEnqueueMemcpyINTEL", (void *)driver->clEnqueueSVMMemcpy},
                     {"clEnqueueMemFillINTEL", (void *)driver->clEnqueueSVMMemFill},
                     {"clSetKernelArgMemPointerINTEL", (void *)driver->clSetKernelArgSVMPointer}};
    for (size_t i = 0; i < COUNT(functions); i++)
        if (strcmp(name, functions[i].name) == 0) return functions[i].function;
    return driver->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                          size_t *size_out)
{
    const cl_device_unified_shared_memory_capabilities_intel all =
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL |
        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL |
        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    char own[4096] = "", extended[sizeof own + 64];
    if (name >= CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL &&
        name <= CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL)
        return answer_with(&all, sizeof all, size, value, size_out);
    if (name != CL_DEVICE_EXTENSIONS) return driver->clGetDeviceInfo(device, name, size, value, size_out);
    const cl_int status = driver->clGetDeviceInfo(device, name, sizeof own, own, NULL);
    snprintf(extended, sizeof extended, "%s cl_intel_unified_shared_memory", own);
    return status ? status : answer_with(extended, strlen(extended) + 1, size, value, size_out);
}

static cl_int CL_API_CALL set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
                                        const void *value)
{
    const bool is_ours =
        name >= CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL && name <= CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
    return is_ours ? CL_SUCCESS : driver->clSetKernelExecInfo(kernel, name, size, value);
}

static const cl_icd_dispatch *layer_table(void)
{
    static const cl_icd_dispatch table = {.clGetExtensionFunctionAddressForPlatform = find_function,
                                          .clGetDeviceInfo = get_device_info,
                                          .clSetKernelExecInfo = set_exec_info};
    const char *taken = getenv("USM_TAKEN_ADDRESS");
    if (taken && mmap((void *)strtoul(taken, NULL, 0), 1, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        abort();
    return &table;
}
