/* Test data that the host and the device can both make and check, so that no figure rests on wrong data. */
#pragma once

#include "bench/opencl/rig.h"

/* OpenCL C that defines scramble(x) and pattern(index, seed). */
extern const char pattern_source[];

void fill_host(const struct rig *rig, cl_uint seed);
void fill_device(const struct rig *rig, cl_uint seed);

/* Dies unless each word is the pattern's plus `added`. */
void verify_host(const struct rig *rig, cl_uint seed, cl_uint added);

/* Checks with a kernel, so that a copy kept by the client cannot answer for the device. */
void verify_device(const struct rig *rig, cl_uint seed);
