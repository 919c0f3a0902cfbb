/* guest SCENARIO [NUMBER]: a plain OpenCL program that does what a system test needs of a client.
 *
 * A failed call prints "error STATUS from CALL" and exits with 1; a wrong result exits with 3.
 * A scenario that reaches its end prints "ok". */
#pragma once

#include "opencl.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCENARIO(name)                                             \
    static void scenario_##name(void);                             \
    __attribute__((constructor)) static void announce_##name(void) \
    {                                                              \
        register_scenario(#name, scenario_##name);                 \
    }                                                              \
    static void scenario_##name(void)

#define OK(call) check_status(call, #call)
#define EXPECT(condition) check_truth(condition, #condition)
/* For calls that return an object, and take the status last. */
#define MADE(function, ...) check_made(function(__VA_ARGS__, &made_status), #function)

extern unsigned long number; /* from the command line */
extern cl_int made_status;

/* All on the first device, with an in-order queue that profiles. */
extern struct rig {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
} rig;

void register_scenario(const char *name, void (*body)(void));
void check_status(cl_int status, const char *call);
void check_truth(bool holds, const char *condition);
void *check_made(void *object, const char *call);

/* Prints "ready", so that the test can act. The second then waits for a line from the test. */
void say_ready(void);
void await_test(void);

void rig_open(void);
void rig_close(void);
/* Waits until the context's callback has been called. */
void await_notice(void);

cl_mem new_buffer(size_t size);
/* Every kernel of the rig takes a buffer and a number. */
cl_kernel new_kernel(const char *name, cl_mem words, cl_uint value);
cl_int launch(cl_kernel kernel, size_t items, cl_event *event);
/* Has the device change a text of `size` bytes, and checks the result. */
void compute(size_t size);
