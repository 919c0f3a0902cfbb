#pragma once

#include "wire/opencl.h"

#include <stdbool.h>

/* cl_khr_icd 2.0: the loader's own word in each of the platform's objects. */
cl_int platform_set_dispatch_data(cl_platform_id platform, void *data);

/* Whether it lists cl_intel_unified_shared_memory, which some of its devices may lack. */
bool platform_has_usm(cl_platform_id platform);
