/* An OpenCL layer for the server. It refuses a launch that the client had no reason to doubt. */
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

static const cl_icd_dispatch *layer_table(void)
{
    static const cl_icd_dispatch table = {.clEnqueueNDRangeKernel = launch};
    return &table;
}
