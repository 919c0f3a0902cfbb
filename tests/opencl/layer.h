/* The entry points of an OpenCL layer. Include it once, and define layer_table. */
#pragma once

#include "opencl.h"

#include <CL/cl_layer.h>
#include <string.h>

static const cl_icd_dispatch *driver;

/* The loader fills the table's empty slots from the next layer. */
static const cl_icd_dispatch *layer_table(void);

static cl_int answer_with(const void *answer, size_t size, size_t room, void *value, size_t *size_out)
{
    if (value && room < size) return CL_INVALID_VALUE;
    if (value) memcpy(value, answer, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    return answer_with(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                               cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const cl_uint entries = sizeof(cl_icd_dispatch) / sizeof(void *);
    driver = target_dispatch;
    *num_entries_ret = num_entries < entries ? num_entries : entries;
    *layer_dispatch_ret = layer_table();
    return CL_SUCCESS;
}
