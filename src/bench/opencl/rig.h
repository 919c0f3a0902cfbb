/* The OpenCL objects that a measurement uses. Every function dies on an error. */
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#define CL(call) require_success(call, #call)
/* For calls that return an object, and take the status last. */
#define MADE(function, ...)                                  \
    ({                                                       \
        cl_int status_;                                      \
        __auto_type made_ = function(__VA_ARGS__, &status_); \
        require_success(status_, #function);                 \
        made_;                                               \
    })

enum { MAX_DEVICES = 64 };

struct rig {
    cl_context context;
    cl_command_queue queue; /* the one that the functions below use */
    cl_command_queue queues[MAX_DEVICES];
    cl_kernel nop, add, slow, fill, sum, count_wrong;
    cl_mem buffer;
    cl_uint *host; /* as large as buffer */
    size_t bytes, words;
};

void require_success(cl_int error, const char *what);

/* The devices of the first platform that has any. Returns how many it has, which may be more than fit. */
cl_uint rig_find_devices(cl_device_id devices[MAX_DEVICES]);

/* Takes the first of those devices. */
void rig_open(struct rig *rig, size_t bytes);
/* Takes the first `count` devices into one context. */
void rig_open_devices(struct rig *rig, size_t bytes, cl_uint count);

/* The same objects, used through the queue of another device. */
struct rig rig_on(const struct rig *rig, cl_uint device);

cl_program rig_build(const struct rig *rig, cl_uint count, const char **sources);
cl_mem rig_new_buffer(const struct rig *rig, size_t bytes);

/* Sets the arguments (the rig's buffer, value), and returns the kernel. */
cl_kernel rig_bind(const struct rig *rig, cl_kernel kernel, cl_uint value);

void rig_launch(const struct rig *rig, cl_kernel kernel, size_t items);
void rig_finish(const struct rig *rig);
/* Runs an empty kernel and waits for it. Returns the microseconds that this took. */
double rig_round_trip(const struct rig *rig);

/* Both copy the whole buffer, and return once the data has arrived. */
void rig_upload(const struct rig *rig);
void rig_download(const struct rig *rig);
