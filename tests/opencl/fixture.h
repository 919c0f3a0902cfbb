/* What the plain OpenCL tests share. Each test gets a fresh context and in-order queue on the first device
 * of the first platform; what it makes through these helpers is released when it ends.
 *
 * Usage: test_TOPIC [--list] [PATTERN...] [-PATTERN...], where a leading dash leaves tests out.
 * A test that outlasts TEST_TIMEOUT seconds (default 120) ends the program with SIGALRM.
 * The helpers and assertions are for the main thread only. */
#ifndef TESTS_OPENCL_FIXTURE_H
#define TESTS_OPENCL_FIXTURE_H

#include "opencl.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct fixture {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    int version;       /* of the device: 120 is OpenCL 1.2 */
    cl_kernel advance; /* built by the first call of advance() */
};
extern struct fixture cl;

void register_test(const char *name, void (*body)(void));
#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_test(#name, name);                                \
    }                                                              \
    static void name(void)

void require(bool condition, const char *what);
void require_version(int version);
bool has_extension(const char *name);
void *require_extension_function(const char *name);
#define EXTENSION(name) ((name##_fn)require_extension_function(#name))

/* Status codes. After a wrong error code the test goes on and fails at its end, so one run shows them all. */

void check_success(cl_int status, const char *call, const char *file, int line);
void check_error(cl_int status, cl_int expected, const char *call, const char *file, int line);
#define OK(call) check_success(call, #call, __FILE__, __LINE__)
#define FAILS(expected, call) check_error(call, expected, #call, __FILE__, __LINE__)

/* Calls a function whose last argument takes the status, and gives its result. */
#define CHECKED(function, ...)                                 \
    ({                                                         \
        cl_int status_ = 1;                                    \
        __auto_type result_ = function(__VA_ARGS__, &status_); \
        check_success(status_, #function, __FILE__, __LINE__); \
        result_;                                               \
    })
#define REFUSED(expected, function, ...)                                                      \
    do {                                                                                      \
        cl_int status_ = 1;                                                                   \
        const void *result_ = function(__VA_ARGS__, &status_);                                \
        check_error(result_ ? CL_SUCCESS : status_, expected, #function, __FILE__, __LINE__); \
    } while (0)

/* Objects */

enum kind {
    KIND_EVENT,
    KIND_KERNEL,
    KIND_PROGRAM,
    KIND_MEM,
    KIND_SAMPLER,
    KIND_SVM,
    KIND_QUEUE,
    KIND_DEVICE_QUEUE,
    KIND_CONTEXT,
    KIND_DEVICE,
    KIND_HOST
};
void *keep(void *object, enum kind kind);
void release_now(void *object);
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
        assert_int_equal(size_, sizeof(type));                    \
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
/* Skips unless the device's limit for the feature is above zero; gives the option that builds its kernels. */
const char *require_opencl_c_2(cl_device_info feature, const char *what);
cl_kernel build_kernel(const char *source, const char *options, const char *name);
cl_kernel advance_kernel(void);
#define SET_ARG(kernel, index, type, value) OK(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))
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

#endif
