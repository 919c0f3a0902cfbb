#include "wire/opencl.h"

#include <stdlib.h>
#include <string.h>

cl_version opencl_version_in(const char *text)
{
    char *end = NULL;
    cl_uint major = (cl_uint)strtoul(text + strcspn(text, "0123456789"), &end, 10);
    if (strncmp(text, "OpenCL ", 7) != 0 || *end != '.') return CL_MAKE_VERSION(1, 0, 0);
    return CL_MAKE_VERSION(major, (cl_uint)strtoul(end + 1, NULL, 10), 0);
}
