/* The OpenCL headers as both ends use them: all of 3.0, with what earlier versions had. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

/* How a worker knows Yonder's own platforms, even under a mirrored name. */
#define YONDER_ICD_SUFFIX "YONDER"

/* The number in "OpenCL 1.2 ...", as CL_MAKE_VERSION gives it; 1.0 for anything else. */
cl_version opencl_version_in(const char *text);

/* Returns from the calling function unless `call` gives CL_SUCCESS. */
#define TRY(call)                              \
    do {                                       \
        cl_int tried = (call);                 \
        if (tried != CL_SUCCESS) return tried; \
    } while (0)
