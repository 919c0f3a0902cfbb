/* Copies to and from program-scope variables, which SYCL's device_global needs. Intel's drivers offer these
 * calls without listing an extension, and Khronos's headers do not declare them. */
#pragma once

#include "wire/opencl.h"

cl_int clEnqueueReadGlobalVariableINTEL(cl_command_queue queue, cl_program program, const char *name,
                                        cl_bool blocking, size_t size, size_t offset, void *address,
                                        cl_uint wait_count, const cl_event *waits, cl_event *event);
cl_int clEnqueueWriteGlobalVariableINTEL(cl_command_queue queue, cl_program program, const char *name,
                                         cl_bool blocking, size_t size, size_t offset, const void *address,
                                         cl_uint wait_count, const cl_event *waits, cl_event *event);
