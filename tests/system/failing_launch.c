/* An OpenCL layer for the server. It refuses a launch or a write that the client had no reason to doubt. */
#include "failing_launch.h"
#include "layer.h"

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (global && global[0] == UNLUCKY_SIZE) return CL_OUT_OF_RESOURCES;
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count,
                                          wait_list, event);
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                       size_t size, const void *from, cl_uint wait_count,
                                       const cl_event *wait_list, cl_event *event)
{
    if (size == UNLUCKY_SIZE) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return driver->clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, from, wait_count, wait_list,
                                        event);
}

static const cl_icd_dispatch *layer_table(void)
{
    static const cl_icd_dispatch table = {.clEnqueueNDRangeKernel = launch,
                                          .clEnqueueWriteBuffer = write_buffer};
    return &table;
}
