#include "server/worker/objects/usm.h"

#include "server/worker/objects/info.h"

#define FUNCTION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

struct usm usm_of(cl_platform_id platform, cl_device_id device)
{
    struct bytes extensions = {0};
    GET_INFO(&extensions, clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    const bool is_listed = strstr(bytes_text(&extensions), "cl_intel_unified_shared_memory");
    bytes_free(&extensions);
    if (!is_listed) return (struct usm){0};
    const struct usm usm = {FUNCTION(clHostMemAllocINTEL),          FUNCTION(clDeviceMemAllocINTEL),
                            FUNCTION(clSharedMemAllocINTEL),        FUNCTION(clMemFreeINTEL),
                            FUNCTION(clEnqueueMemcpyINTEL),         FUNCTION(clEnqueueMemFillINTEL),
                            FUNCTION(clSetKernelArgMemPointerINTEL)};
    const bool is_whole = usm.allocate_host && usm.allocate_device && usm.allocate_shared && usm.free &&
                          usm.copy && usm.fill && usm.set_argument;
    return is_whole ? usm : (struct usm){0};
}
