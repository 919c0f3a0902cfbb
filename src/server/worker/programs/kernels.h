/* A program's kernels. A launch carries all its arguments, so one native kernel serves every handle that the
 * client has made for it. */
#pragma once

#include "server/worker/objects/objects.h"

struct kernel {
    cl_kernel handle;
    bool has_svm_pointers, has_usm_pointers;
    unsigned reach; /* the kinds of USM that it may use indirectly */
    bool borrowed;  /* by a call of the driver's, which may be blocked */
};

struct kernels {
    struct kernel *items;
    cl_uint count;
};

struct program {
    struct object object;
    struct kernels kernels;
};

/* Creates the kernels and appends (kernel parameter* kernel_limits*)* to `out`. `stored` holds the signatures
 * that came with a binary, for drivers that have no argument info for one. Safe on any thread. */
cl_int kernels_describe(struct kernels *kernels, cl_program program, const cl_device_id *devices,
                        cl_uint device_count, bool has_argument_info, struct blob stored, struct bytes *out);
void kernels_free(struct kernels *kernels);

struct kernel *kernel_find(uint64_t program, uint32_t index, cl_int *status);
