/* What every OpenCL test program works with: one context on the first platform, and helpers that make and
 * check objects in it. They know nothing of Yonder, and are for the main thread only. */
#pragma once

#include "checks.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 64 };

extern struct rig {
    cl_platform_id platform;
    cl_uint device_count;
    cl_device_id devices[MOST_DEVICES], device; /* all, and the first */
    cl_context context;
    cl_command_queue queues[MOST_DEVICES], queue; /* in order */
    cl_program program;                           /* of those who want one for all their kernels */
    cl_kernel advance;                            /* built by the first call of advance() */
    int version;                                  /* of the device, in a TEST: 120 is OpenCL 1.2 */
} cl;

typedef void(CL_CALLBACK *context_callback)(const char *text, const void *details, size_t size, void *data);

void find_devices(void);
/* Makes the context of the first `most` devices, and a queue for each. */
void open_devices(cl_uint most, cl_command_queue_properties properties, context_callback callback);
void rig_close(void);

/* Objects. What the helpers make is kept, and released by rig_close(). */

enum kind {
    KIND_EVENT,
    KIND_KERNEL,
    KIND_PROGRAM,
    KIND_MEM,
    KIND_SAMPLER,
    KIND_SVM,
    KIND_USM,
    KIND_QUEUE,
    KIND_DEVICE_QUEUE,
    KIND_CONTEXT,
    KIND_DEVICE,
    KIND_HOST
};
void *keep(void *object, enum kind kind);
void release_now(void *object);
/* Opens the gates that are still closed, and waits for the queues. */
void finish_kept(void);
#define KEEP(object)                                       \
    keep(object, _Generic((object), cl_event               \
                          : KIND_EVENT, cl_kernel          \
                          : KIND_KERNEL, cl_program        \
                          : KIND_PROGRAM, cl_mem           \
                          : KIND_MEM, cl_sampler           \
                          : KIND_SAMPLER, cl_command_queue \
                          : KIND_QUEUE, cl_context         \
                          : KIND_CONTEXT, cl_device_id     \
                          : KIND_DEVICE))
#define NEW(function, ...)                                    \
    ({                                                        \
        __auto_type object_ = CHECKED(function, __VA_ARGS__); \
        KEEP(object_);                                        \
        object_;                                              \
    })
/* Enqueues a command and gives its event. */
#define ENQUEUE(function, ...)              \
    ({                                      \
        cl_event event_ = NULL;             \
        OK(function(__VA_ARGS__, &event_)); \
        KEEP(event_);                       \
        event_;                             \
    })

/* Queries */

#define INFO(type, function, ...)                                 \
    ({                                                            \
        type value_ = 0;                                          \
        size_t size_ = 0;                                         \
        OK(function(__VA_ARGS__, sizeof(type), &value_, &size_)); \
        EXPECT(size_ == sizeof(type));                            \
        value_;                                                   \
    })
#define TEXT(function, ...)                                \
    ({                                                     \
        size_t size_ = 0;                                  \
        OK(function(__VA_ARGS__, 0, NULL, &size_));        \
        char *text_ = host_zeros(size_ + 1);               \
        OK(function(__VA_ARGS__, size_ + 1, text_, NULL)); \
        text_;                                             \
    })
#define DEVICE_INFO(type, name) INFO(type, clGetDeviceInfo, cl.device, name)
#define MEM_INFO(type, mem, name) INFO(type, clGetMemObjectInfo, mem, name)
#define EVENT_INFO(type, event, name) INFO(type, clGetEventInfo, event, name)
#define BUILD_INFO(type, program, name) INFO(type, clGetProgramBuildInfo, program, cl.device, name)
#define BUILD_TEXT(program, name) TEXT(clGetProgramBuildInfo, program, cl.device, name)
void assert_contains(const char *text, const char *part);

/* Memory */

enum { WORDS = 16, WORD_BYTES = WORDS * sizeof(cl_uint) };
/* Small and large: on both sides of the size at which a transfer leaves the command batch. */
#define SMALL ((size_t)1001)
#define LARGE (MIB + 13)

void *host_zeros(size_t size);
void *host_noise(size_t size); /* different at each call */
void *host_copy(const void *data, size_t size);
cl_mem new_buffer(size_t size);
cl_mem buffer_with(const void *data, size_t size);
cl_mem word_buffer(cl_uint value); /* WORDS times the value */
cl_mem sub_buffer(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size);
size_t sub_buffer_alignment(void);
void *map_buffer(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size);
void unmap(cl_mem mem, void *address);
void *contents(cl_mem buffer);
void assert_bytes(const void *actual, const void *expected, size_t size);
void assert_contents(cl_mem buffer, const void *expected);
void assert_words(cl_mem buffer, cl_uint value);

/* Where a box of bytes lies in linear memory. */
struct layout {
    size_t origin[3], row_pitch, slice_pitch;
};
void copy_box(void *to, struct layout to_layout, const void *from, struct layout from_layout,
              const size_t region[3]);

/* Programs */

/* The kernel `advance(data, addend)` makes each word 3 * word + addend, so its result shows the order. */
extern const char advance_source[];
cl_program source_program(const char *source);
void build(cl_program program, const char *options);
cl_program built(const char *source, const char *options);
cl_program compiled(const char *source, const char *options);
cl_program linked(cl_program first, cl_program second /* or null */, const char *options);
struct binary {
    unsigned char *bytes;
    size_t size;
};
struct binary binary_of(cl_program program);
cl_program binary_program(struct binary binary);
cl_kernel build_kernel(const char *source, const char *options, const char *name);
cl_kernel advance_kernel(void);
cl_event launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after);
cl_event advance(cl_command_queue queue, cl_mem words, cl_uint addend, cl_event after);
void assert_advances(cl_program program);
/* The word that the program's kernel `answer(out)` writes. */
cl_uint answer_of(cl_program program);
#define ANSWER_KERNEL(expression) "kernel void answer(global uint *out) { out[0] = " expression "; }\n"

/* Queues and events */

cl_context new_context(void);
cl_command_queue new_queue(cl_command_queue_properties properties);
cl_event new_gate(void);
void open_gate(cl_event gate);
cl_int status_of(cl_event event);
void wait_for(cl_event event);
void assert_held_back(cl_event event);
cl_int poll_until_done(cl_event event);
void await_count(atomic_int *counter, int count);
void CL_CALLBACK count_destruction(cl_mem mem, void *counter);
