#include "bench/opencl/pattern.h"

#include "bench/opencl/measure.h"

#define ON_HOST_AND_DEVICE(...) __VA_ARGS__ const char pattern_source[] = #__VA_ARGS__;
/* clang-format off */
ON_HOST_AND_DEVICE(
static unsigned scramble(unsigned x)
{
    x = (x ^ (x >> 16)) * 0x85ebca6bU;
    x = (x ^ (x >> 13)) * 0xc2b2ae35U;
    return x ^ (x >> 16);
}

static unsigned pattern(unsigned index, unsigned seed)
{
    return scramble(scramble(index) + seed);
}
)
/* clang-format on */

void fill_host(const struct rig *rig, cl_uint seed)
{
    for (size_t i = 0; i < rig->words; i++) rig->host[i] = pattern((cl_uint)i, seed);
}

void fill_device(const struct rig *rig, cl_uint seed)
{
    rig_launch(rig, rig_bind(rig, rig->fill, seed), rig->words);
    rig_finish(rig);
}

void verify_host(const struct rig *rig, cl_uint seed, cl_uint added)
{
    cl_uint wrong = 0;
    for (size_t i = 0; i < rig->words; i++) wrong |= rig->host[i] ^ (pattern((cl_uint)i, seed) + added);
    REQUIRE(!wrong, "wrong data on the host");
}

void verify_device(const struct rig *rig, cl_uint seed)
{
    cl_uint wrong = 0;
    cl_mem counter = rig_new_buffer(rig, sizeof wrong);
    CL(clEnqueueWriteBuffer(rig->queue, counter, CL_TRUE, 0, sizeof wrong, &wrong, 0, NULL, NULL));
    CL(clSetKernelArg(rig->count_wrong, 2, sizeof(cl_mem), &counter));
    rig_launch(rig, rig_bind(rig, rig->count_wrong, seed), rig->words);
    wrong = CL_UINT_MAX; /* a read that delivers nothing must not pass */
    CL(clEnqueueReadBuffer(rig->queue, counter, CL_TRUE, 0, sizeof wrong, &wrong, 0, NULL, NULL));
    CL(clReleaseMemObject(counter));
    REQUIRE(!wrong, "wrong data on the device");
}
