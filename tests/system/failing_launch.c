/* An OpenCL layer for the server. It refuses a launch that the client had no reason to doubt. */
#include "failing_launch.h"
#include "opencl.h"

#include <CL/cl_layer.h>
#include <string.h>

static const cl_icd_dispatch *driver;

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (global && global[0] == UNLUCKY_SIZE) return CL_OUT_OF_RESOURCES;
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count,
                                          wait_list, event);
}

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value) memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret) *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                               cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch layer = {.clEnqueueNDRangeKernel = launch};
    const cl_uint entries = sizeof layer / sizeof(void *);
    driver = target_dispatch;
    *num_entries_ret = num_entries < entries ? num_entries : entries;
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
