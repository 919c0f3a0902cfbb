/* An OpenCL driver that computes nothing, but uses each handle and each byte of memory that it is given, at
 * the time at which a real one might. So ASan sees what a worker does wrong to a driver. */
#pragma once

#include "common/harness.h"
#include "wire/opencl.h"

/* The ids that a worker gives its devices. */
enum { UNIFIED_3_0 = 1, DISCRETE_1_2, OLD_1_1, DEVICE_COUNT = OLD_1_1 };

/* Of the calls and commands that can fail, the one after the next `count` does. */
void driver_fail_after(uint32_t count);
/* Ends all commands, and returns whether there were any. */
bool driver_work(void);

/* ---- For its own files ---- */

enum type { DEVICE = 0x7d01, CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT };

struct thing {
    enum type type;
    unsigned references;
    size_t number;       /* a device's id, a memory object's size, a kernel's index */
    size_t element_size; /* of an image */
    char *options;
    void (*destructor)(cl_mem memory, void *data);
    void *destructor_data;
};

bool driver_fails(void);
struct thing *thing_of(const void *handle, enum type type);
/* NULL, and an error, if the call is to fail. */
void *thing_new(enum type type, size_t number, cl_int *status);
cl_int thing_release(void *handle, enum type type);
void things_check(const void *handles, size_t count, enum type type);

/* How every clGet...Info function ends. */
#define INFO_PARAMETERS size_t room, void *out, size_t *size_out
#define INFO(value) driver_answer(value, room, out, size_out)
#define INFO_OF(type, value) INFO(((struct blob){&(type){value}, sizeof(type)}))
#define INFO_TEXT(text) INFO(((struct blob){text, strlen(text) + 1}))
cl_int driver_answer(struct blob value, INFO_PARAMETERS);
