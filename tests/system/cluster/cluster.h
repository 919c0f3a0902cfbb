/* cluster_guest SCENARIO [NUMBER]: a guest with one context over all devices, of which each node has one. */
#pragma once

#include "guest/guest.h"

#include <CL/cl_wwu_collective.h>
#include <CL/cl_wwu_dcl.h>

#define WORD sizeof(cl_uint)
#define WWU(name) ((name##_fn)extension(#name))
#define GIVES(status, call) check_outcome(call, status, #call)
/* For calls that return an object, and take the status last. */
#define REFUSES(status, function, ...) \
    (EXPECT(function(__VA_ARGS__, &made_status) == NULL), check_outcome(made_status, status, #function))

enum { MOST_DEVICES = 16 };

extern cl_platform_id platform;
extern cl_uint device_count;
extern cl_device_id devices[MOST_DEVICES];
extern cl_context context;
extern cl_command_queue queues[MOST_DEVICES]; /* in order, with profiling */
extern cl_program program;

void check_outcome(cl_int status, cl_int expected, const char *call);
void *extension(const char *name);

void find_devices(void);
/* Makes all of the above but the program. */
void cluster_open(void);
void cluster_finish(void);
/* Also releases what buffer_of(), part_of() and kernel_of() have made. */
void cluster_close(void);

cl_mem buffer_of(size_t size);
cl_mem part_of(cl_mem whole, size_t offset, size_t size);
/* Builds the program on first use. */
cl_kernel kernel_of(const char *name);
void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer);

/* These wait for the device, whose number comes first. */
void fill(cl_uint device, cl_mem buffer, size_t offset, size_t size, cl_uint value);
void expect_words(cl_uint device, cl_mem buffer, size_t offset, size_t size, cl_uint value);
/* Has a kernel take all of `buffer` as a constant argument, and returns one word of it. */
cl_uint peek(cl_uint device, cl_mem buffer, size_t offset);

cl_int status_of(cl_event event);
/* Both release the event. */
void expect_success(cl_event event, cl_command_type type);
void expect_failure(cl_event event);
/* Ends a user event, and releases it. */
void open_gate(cl_event gate, cl_int status);
