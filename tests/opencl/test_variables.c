/* What DPC++ needs of Intel's drivers beyond USM's own calls: above all, copies of program-scope variables.
 */
#include "fixture.h"

typedef cl_int (*copy_fn)(cl_command_queue queue, cl_program program, const char *name, cl_bool blocking,
                          size_t size, size_t offset, void *address, cl_uint wait_count,
                          const cl_event *waits, cl_event *event);

enum { VARIABLE_WORDS = 100000, VARIABLE_BYTES = VARIABLE_WORDS * sizeof(cl_uint) };

static const char usm[] = "cl_intel_unified_shared_memory";
static copy_fn read_variable, write_variable;

static cl_kernel counting_kernel(void)
{
    require(has_extension(usm), "unified shared memory");
    read_variable = (copy_fn)require_extension_function("clEnqueueReadGlobalVariableINTEL");
    write_variable = (copy_fn)require_extension_function("clEnqueueWriteGlobalVariableINTEL");
    cl.program = built("global uint words[100000];\n"
                       "kernel void count(void) { words[get_global_id(0)]++; }\n",
                       "-cl-std=CL2.0");
    return NEW(clCreateKernel, cl.program, "count");
}

TEST(the_platform_lists_usm_where_a_device_has_it)
{
    require(has_extension(usm), "unified shared memory");
    assert_contains(TEXT(clGetPlatformInfo, cl.platform, CL_PLATFORM_EXTENSIONS), usm);
}

TEST(a_variable_is_copied_in_order_with_kernels)
{
    cl_kernel count = counting_kernel();
    const size_t sizes[] = {3 * sizeof(cl_uint), VARIABLE_BYTES - 8};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        cl_uint *given = host_noise(sizes[i]), *taken = host_zeros(sizes[i] + 4);
        OK(write_variable(cl.queue, cl.program, "words", CL_FALSE, sizes[i], 8, given, NO_EVENTS));
        launch(cl.queue, count, VARIABLE_WORDS, NULL);
        OK(read_variable(cl.queue, cl.program, "words", CL_TRUE, sizes[i] + 4, 4, taken, NO_EVENTS));
        assert_int_equal(taken[0], i + 1);
        for (size_t at = 0; at < sizes[i] / sizeof(cl_uint); at++)
            assert_int_equal(taken[at + 1], given[at] + 1);
    }
}

TEST(a_variable_is_copied_to_and_from_a_device_allocation)
{
    cl_kernel count = counting_kernel();
    void *memory = CHECKED(EXTENSION(clDeviceMemAllocINTEL), cl.context, cl.device, NULL, sizeof(cl_uint), 0);
    cl_uint word = 41;
    OK(EXTENSION(clEnqueueMemcpyINTEL)(cl.queue, CL_TRUE, memory, &word, sizeof word, NO_EVENTS));
    OK(write_variable(cl.queue, cl.program, "words", CL_FALSE, sizeof word, 0, memory, NO_EVENTS));
    launch(cl.queue, count, 1, NULL);
    OK(read_variable(cl.queue, cl.program, "words", CL_FALSE, sizeof word, 0, memory, NO_EVENTS));
    OK(EXTENSION(clEnqueueMemcpyINTEL)(cl.queue, CL_TRUE, &word, memory, sizeof word, NO_EVENTS));
    OK(EXTENSION(clMemBlockingFreeINTEL)(cl.context, memory));
    assert_int_equal(word, 42);
}

TEST(only_bytes_of_a_variable_are_copied)
{
    counting_kernel();
    cl_uint word;
    assert_true(read_variable(cl.queue, cl.program, "absent", CL_TRUE, 4, 0, &word, NO_EVENTS) < 0);
    assert_true(
        read_variable(cl.queue, cl.program, "words", CL_TRUE, 4, VARIABLE_BYTES - 3, &word, NO_EVENTS) < 0);
    assert_true(read_variable(cl.queue, cl.program, NULL, CL_TRUE, 4, 0, &word, NO_EVENTS) < 0);
    OK(read_variable(cl.queue, cl.program, "words", CL_TRUE, 4, VARIABLE_BYTES - 4, &word, NO_EVENTS));
}
