/* PoCL's threads still use a sub-device for a moment after they have reported a command's end, and hold no
 * reference to it. So its release is put off. */
#pragma once

#include "wire/opencl.h"

/* Safe on any thread. */
void part_release(cl_device_id part, cl_platform_id platform);
