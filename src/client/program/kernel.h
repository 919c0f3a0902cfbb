/* A kernel is a name in its program's builds, and the arguments for its next launch. */
#pragma once

#include "client/program/program.h"

struct argument {
    bool set;
    enum argument_form form;
    uint64_t number;       /* a size, an address, or the id that `object` had when it was set */
    struct object *object; /* not held: a kernel does not keep its arguments alive */
    enum kind kind;
    struct bytes value;
    unsigned stand_in; /* CL_KERNEL_ARG_1 or CL_KERNEL_ARG_2, in place of being set */
    bool only_read;
};

struct _cl_kernel {
    struct object object;
    cl_program program;
    const struct kernel_info *
        *infos; /* for each of the program's targets; NULL where that has no executable */
    const struct kernel_info *signature;
    struct argument *arguments;
    struct bytes svm_pointers, usm_pointers;
    unsigned reached_kinds; /* of allocation, by stored pointers */
};

/* A kernel as one device has it. */
struct variant {
    const struct target *target;
    const struct kernel_info *info;
    const struct wire_kernel_limits *limits;
    uint64_t program_id;
    uint32_t index;
};

/* These make a kernel with a handle, of a program that has an executable. */
cl_int kernel_create(cl_kernel *made, cl_program program, const char *name);
cl_int kernel_clone(cl_kernel *made, cl_kernel source);

/* Returns false if the kernel has no executable for the device. */
bool kernel_variant(cl_kernel kernel, cl_device_id device, struct variant *variant);
/* The same, after a build that was postponed for the device. It may wait. Gives `otherwise` if there is none.
 */
cl_int kernel_await_variant(cl_kernel kernel, cl_device_id device, struct variant *variant, cl_int otherwise);

/* Its own local memory and that of the arguments. */
cl_ulong kernel_local_memory(cl_kernel kernel, const struct variant *variant);
