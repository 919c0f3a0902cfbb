/* opencl-pointers CASE [STEPS]: unified shared memory beside buffers, on the first device.
 *
 *   copies    256 MiB to and from a buffer and a device allocation, in turns
 *   launches  with either as the argument, in turns; the second may reach all allocations, as DPC++'s kernels
 * do shared    1 GiB of shared memory, of which the host and a kernel each change a page in each step. It
 * pauses before and after the steps */
#define CL_TARGET_OPENCL_VERSION 300
#include "bench/opencl/measure.h"
#include "bench/opencl/rig.h"
#include "pause.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COPIED = 256 << 20,
    SHARED = 1 << 30,
    PAGE_WORDS = 1024,
    TURNS = 5,
    LAUNCHES = 20000,
    MOST_STEPS = 1000
};
enum { OTHER_ALLOCATIONS = 1000 };

static struct rig rig;
static cl_device_id device;
static cl_uint step_count;

static void *function(const char *name)
{
    cl_platform_id platform;
    CL(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    REQUIRE(address, "the driver has no unified shared memory");
    return address;
}

#define USM(name) ((name##_fn)function(#name))

static void reach_all(cl_kernel kernel)
{
    for (cl_uint name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
         name <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; name++)
        CL(clSetKernelExecInfo(kernel, name, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
}

static cl_kernel kernel_of(const char *source)
{
    return MADE(clCreateKernel, rig_build(&rig, 1, &source), "turn");
}

/* ---- Copies ---- */

static double copy_rate(void *allocation, bool reads)
{
    const double began = seconds_now();
    if (!allocation)
        (reads ? rig_download : rig_upload)(&rig);
    else
        CL(USM(clEnqueueMemcpyINTEL)(rig.queue, CL_TRUE, reads ? rig.host : allocation,
                                     reads ? allocation : rig.host, COPIED, 0, NULL, NULL));
    return COPIED / (seconds_now() - began) / 1e6;
}

static void measure_copies(void)
{
    static const char *const names[] = {"buffer-write", "device-write", "buffer-read", "device-read"};
    void *allocation = MADE(USM(clDeviceMemAllocINTEL), rig.context, device, NULL, COPIED, 0);
    double rates[COUNT(names)][1 + TURNS];
    for (size_t i = 0; i < rig.words; i++) rig.host[i] = (cl_uint)(i * 2654435761U);
    for (size_t turn = 0; turn <= TURNS; turn++)
        for (size_t i = 0; i < COUNT(names); i++)
            rates[i][turn] = copy_rate(i % 2 ? allocation : NULL, i / 2);
    REQUIRE(rig.host[rig.words - 1] == (cl_uint)((rig.words - 1) * 2654435761U), "a copy gave wrong data");
    for (size_t i = 0; i < COUNT(names); i++) report(names[i], median(rates[i] + 1, TURNS), "MB/s");
}

/* ---- Launches ---- */

static double launch_rate(cl_kernel kernel, void *allocation)
{
    const clSetKernelArgMemPointerINTEL_fn set_pointer = USM(clSetKernelArgMemPointerINTEL);
    const double began = seconds_now();
    for (size_t i = 0; i < LAUNCHES; i++) {
        if (allocation) reach_all(kernel);
        CL(allocation ? set_pointer(kernel, 0, allocation)
                      : clSetKernelArg(kernel, 0, sizeof(cl_mem), &rig.buffer));
        rig_launch(&rig, kernel, 1);
    }
    rig_finish(&rig);
    return LAUNCHES / (seconds_now() - began);
}

static void measure_launches(void)
{
    const char *source = "kernel void turn(global uint *word) { ++*word; }";
    cl_kernel kernels[] = {kernel_of(source), kernel_of(source)};
    void *allocation = NULL;
    double rates[2][1 + TURNS];
    cl_uint word = 0;
    for (size_t i = 0; i <= OTHER_ALLOCATIONS; i++)
        allocation = MADE(USM(clDeviceMemAllocINTEL), rig.context, device, NULL, sizeof word, 0);
    CL(USM(clEnqueueMemcpyINTEL)(rig.queue, CL_TRUE, allocation, &word, sizeof word, 0, NULL, NULL));
    for (size_t turn = 0; turn <= TURNS; turn++)
        for (size_t i = 0; i < 2; i++) rates[i][turn] = launch_rate(kernels[i], i ? allocation : NULL);
    CL(USM(clEnqueueMemcpyINTEL)(rig.queue, CL_TRUE, &word, allocation, sizeof word, 0, NULL, NULL));
    REQUIRE(word == (TURNS + 1) * LAUNCHES, "a launch is missing");
    report("buffer-launches", median(rates[0] + 1, TURNS), "/s");
    report("device-launches", median(rates[1] + 1, TURNS), "/s");
}

/* ---- Shared memory ---- */

struct step_times {
    double launch, whole;
};

static struct step_times step(cl_kernel kernel, cl_uint *words, cl_uint count)
{
    const cl_uint from = count * 1237 % (SHARED / sizeof *words / PAGE_WORDS - 1) * PAGE_WORDS;
    const double began = seconds_now();
    for (cl_uint i = 0; i < PAGE_WORDS; i++) words[from + i] = count * 2654435761U + i;
    CL(clSetKernelArg(kernel, 1, sizeof from, &from));
    rig_launch(&rig, kernel, PAGE_WORDS);
    const double launched = seconds_now();
    rig_finish(&rig);
    REQUIRE(words[from + PAGE_WORDS + 7] == ~words[from + 7], "the kernel's page has not come");
    return (struct step_times){(launched - began) * 1e3, (seconds_now() - began) * 1e3};
}

static void measure_shared(void)
{
    static double launches[MOST_STEPS], steps[MOST_STEPS];
    cl_kernel kernel =
        kernel_of("kernel void turn(global uint *words, uint from)"
                  "{ words[from + 1024 + get_global_id(0)] = ~words[from + get_global_id(0)]; }");
    cl_uint *words = MADE(USM(clSharedMemAllocINTEL), rig.context, device, NULL, SHARED, 0);
    for (size_t i = 0; i < SHARED / sizeof *words; i++) words[i] = (cl_uint)(i * 2654435761U);
    CL(USM(clSetKernelArgMemPointerINTEL)(kernel, 0, words));
    reach_all(kernel);
    const double first = step(kernel, words, 1).whole;
    step(kernel, words, 2);
    pause_for_a_line();
    for (cl_uint i = 0; i < step_count; i++) {
        const struct step_times times = step(kernel, words, i + 3);
        launches[i] = times.launch;
        steps[i] = times.whole;
    }
    pause_for_a_line();
    report("first-step", first, "ms");
    report("launch", median(launches, step_count), "ms");
    report("step", median(steps, step_count), "ms");
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    step_count = argc > 2 ? (cl_uint)strtoul(argv[2], NULL, 10) : 1;
    void (*measure)(void) = strcmp(name, "copies") == 0     ? measure_copies
                            : strcmp(name, "launches") == 0 ? measure_launches
                            : strcmp(name, "shared") == 0   ? measure_shared
                                                            : NULL;
    REQUIRE(measure && step_count && step_count <= MOST_STEPS,
            "usage: opencl-pointers copies|launches|shared [STEPS]");
    rig_open(&rig, measure == measure_copies ? COPIED : sizeof(cl_uint));
    CL(clGetCommandQueueInfo(rig.queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL));
    measure();
    return EXIT_SUCCESS;
}
