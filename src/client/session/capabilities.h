/* Takes out of a driver's answers what does not work through Yonder. docs/opencl.md lists the reasons. */
#pragma once

#include "client/core/memo.h"

void capabilities_mask(struct memo **device_facts);
/* Lowers the version in a text such as "OpenCL 3.1 ..." to the one that is forwarded. */
void capabilities_cap_version(struct memo **facts, cl_uint name);

/* Whether the device uses host memory as it is. Ask before masking. */
bool capabilities_work_in_place(const struct memo *facts);
