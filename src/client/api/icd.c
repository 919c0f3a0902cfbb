#include "client/api/icd.h"

#include "client/api/platform.h"
#include "client/api/variables.h"
#include "client/core/object.h"

#include <CL/cl_wwu_collective.h>

/* "OPENCL31" in two slots that a loader never calls through says that this is an ICD of version 2. */
#define ICD2_TAG ((intptr_t)0x4F50454E434C3331)

/* clang-format off */
/* Every slot of the table but those that exist on Windows only. */
#define STANDARD_FUNCTIONS(X) \
    X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
    X(clCreateContextFromType) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo) \
    X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clGetCommandQueueInfo) \
    X(clSetCommandQueueProperty) X(clCreateBuffer) X(clCreateImage2D) X(clCreateImage3D) \
    X(clRetainMemObject) X(clReleaseMemObject) X(clGetSupportedImageFormats) X(clGetMemObjectInfo) \
    X(clGetImageInfo) X(clCreateSampler) X(clRetainSampler) X(clReleaseSampler) X(clGetSamplerInfo) \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clRetainProgram) X(clReleaseProgram) \
    X(clBuildProgram) X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clCreateKernel) \
    X(clCreateKernelsInProgram) X(clRetainKernel) X(clReleaseKernel) X(clSetKernelArg) \
    X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clWaitForEvents) X(clGetEventInfo) X(clRetainEvent) \
    X(clReleaseEvent) X(clGetEventProfilingInfo) X(clFlush) X(clFinish) X(clEnqueueReadBuffer) \
    X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) X(clEnqueueReadImage) X(clEnqueueWriteImage) \
    X(clEnqueueCopyImage) X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage) \
    X(clEnqueueMapBuffer) X(clEnqueueMapImage) X(clEnqueueUnmapMemObject) X(clEnqueueNDRangeKernel) \
    X(clEnqueueTask) X(clEnqueueNativeKernel) X(clEnqueueMarker) X(clEnqueueWaitForEvents) \
    X(clEnqueueBarrier) X(clGetExtensionFunctionAddress) X(clCreateFromGLBuffer) \
    X(clCreateFromGLTexture2D) X(clCreateFromGLTexture3D) X(clCreateFromGLRenderbuffer) \
    X(clGetGLObjectInfo) X(clGetGLTextureInfo) X(clEnqueueAcquireGLObjects) X(clEnqueueReleaseGLObjects) \
    X(clGetGLContextInfoKHR) X(clSetEventCallback) X(clCreateSubBuffer) \
    X(clSetMemObjectDestructorCallback) X(clCreateUserEvent) X(clSetUserEventStatus) \
    X(clEnqueueReadBufferRect) X(clEnqueueWriteBufferRect) X(clEnqueueCopyBufferRect) \
    X(clCreateEventFromGLsyncKHR) X(clCreateSubDevices) X(clRetainDevice) X(clReleaseDevice) \
    X(clCreateImage) X(clCreateProgramWithBuiltInKernels) X(clCompileProgram) X(clLinkProgram) \
    X(clUnloadPlatformCompiler) X(clGetKernelArgInfo) X(clEnqueueFillBuffer) X(clEnqueueFillImage) \
    X(clEnqueueMigrateMemObjects) X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) \
    X(clGetExtensionFunctionAddressForPlatform) X(clCreateFromGLTexture) X(clCreateFromEGLImageKHR) \
    X(clEnqueueAcquireEGLObjectsKHR) X(clEnqueueReleaseEGLObjectsKHR) X(clCreateEventFromEGLSyncKHR) \
    X(clCreateCommandQueueWithProperties) X(clCreatePipe) X(clGetPipeInfo) X(clSVMAlloc) X(clSVMFree) \
    X(clEnqueueSVMFree) X(clEnqueueSVMMemcpy) X(clEnqueueSVMMemFill) X(clEnqueueSVMMap) \
    X(clEnqueueSVMUnmap) X(clCreateSamplerWithProperties) X(clSetKernelArgSVMPointer) \
    X(clSetKernelExecInfo) X(clCloneKernel) X(clCreateProgramWithIL) X(clEnqueueSVMMigrateMem) \
    X(clGetDeviceAndHostTimer) X(clGetHostTimer) X(clGetKernelSubGroupInfo) \
    X(clSetDefaultDeviceCommandQueue) X(clSetProgramReleaseCallback) \
    X(clSetProgramSpecializationConstant) X(clCreateBufferWithProperties) X(clCreateImageWithProperties) \
    X(clSetContextDestructorCallback)

#define FISSION_FUNCTIONS(X) X(clCreateSubDevicesEXT) X(clRetainDeviceEXT) X(clReleaseDeviceEXT)

#define USM_FUNCTIONS(X) \
    X(clHostMemAllocINTEL) X(clDeviceMemAllocINTEL) X(clSharedMemAllocINTEL) X(clMemFreeINTEL) \
    X(clMemBlockingFreeINTEL) X(clGetMemAllocInfoINTEL) X(clSetKernelArgMemPointerINTEL) \
    X(clEnqueueMemFillINTEL) X(clEnqueueMemsetINTEL) X(clEnqueueMemcpyINTEL) X(clEnqueueMigrateMemINTEL) \
    X(clEnqueueMemAdviseINTEL)

#define VARIABLE_FUNCTIONS(X) X(clEnqueueReadGlobalVariableINTEL) X(clEnqueueWriteGlobalVariableINTEL)

#define WWU_FUNCTIONS(X) \
    X(clCreateComputeNodeWWU) X(clRetainComputeNodeWWU) X(clReleaseComputeNodeWWU) X(clGetComputeNodesWWU) \
    X(clGetComputeNodeInfoWWU) X(clGetDeviceIDsFromComputeNodeWWU) X(clCreateContextFromComputeNodesWWU) \
    X(clEnqueueWriteBuffersWWU) X(clEnqueueBroadcastBufferWWU) X(clEnqueueReduceBufferWWU)

#define SLOT(name) .name = (name),
#define NAMED(name) {#name, (void *)(name)},

const cl_icd_dispatch icd_dispatch = {
    .clGetPlatformIDs = (__typeof__(icd_dispatch.clGetPlatformIDs))ICD2_TAG,
    .clUnloadCompiler = (__typeof__(icd_dispatch.clUnloadCompiler))ICD2_TAG,
    .clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    STANDARD_FUNCTIONS(SLOT)
    FISSION_FUNCTIONS(SLOT)
};
/* clang-format on */

struct function {
    const char *name;
    void *address;
};

static void *function_for_loader(cl_platform_id platform, const char *name);

static const struct function standard_functions[] = {STANDARD_FUNCTIONS(NAMED) NAMED(clGetPlatformIDs)
                                                         NAMED(clUnloadCompiler)};

static const struct function extension_functions[] = {
    {"clIcdGetPlatformIDsKHR", (void *)clIcdGetPlatformIDsKHR},
    {"clIcdGetFunctionAddressForPlatformKHR", (void *)function_for_loader},
    {"clIcdSetPlatformDispatchDataKHR", (void *)platform_set_dispatch_data},
    {"clGetPlatformInfo", (void *)clGetPlatformInfo}, /* ocl-icd looks for it here */
    {"clCreateProgramWithILKHR", (void *)clCreateProgramWithIL},
    {"clGetKernelSubGroupInfoKHR", (void *)clGetKernelSubGroupInfo},
    {"clCreateCommandQueueWithPropertiesKHR", (void *)clCreateCommandQueueWithProperties},
    NAMED(clGetKernelSuggestedLocalWorkSizeKHR) FISSION_FUNCTIONS(NAMED) USM_FUNCTIONS(NAMED)
        VARIABLE_FUNCTIONS(NAMED) WWU_FUNCTIONS(NAMED)};

static void *find(const struct function *functions, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(functions[i].name, name) == 0) return functions[i].address;
    return NULL;
}

static void *function_for_loader(cl_platform_id platform, const char *name)
{
    void *standard = find(standard_functions, COUNT(standard_functions), name);
    return standard ? standard : clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out, cl_uint *count_out)
{
    return clGetPlatformIDs(room, out, count_out);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return find(extension_functions, COUNT(extension_functions), name);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    LOCKED;
    return object_is(platform, KIND_PLATFORM) ? clGetExtensionFunctionAddress(name) : NULL;
}
