/* Kernel arguments, queries and launches. */
#include "fixture.h"

/* `kinds` has three arguments of the size of a handle that are not handles. */
static const char source[] =
    "typedef struct { uchar tag; ulong wide; uint list[3]; } record;\n"
    "kernel void kinds(global ulong *out, ulong number, global const uint *restrict maybe,\n"
    "                  local ulong *scratch, record value, uint2 pair, constant uint *table) {\n"
    "    scratch[0] = number;\n"
    "    out[0] = scratch[0];\n"
    "    out[1] = maybe ? maybe[0] : 99;\n"
    "    out[2] = value.tag + value.wide + value.list[2];\n"
    "    out[3] = pair.y + table[0];\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void where(global uint *out) {\n"
    "    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);\n"
    "    out[4 * y + x] = 100 * get_global_id(1) + 10 * get_global_id(0) + get_local_id(0);\n"
    "}\n";

enum { OUT, NUMBER, MAYBE, SCRATCH, VALUE, PAIR, TABLE, ARGUMENT_COUNT };

struct record {
    cl_uchar tag;
    cl_ulong wide;
    cl_uint list[3];
};

static void check_kinds(cl_program program)
{
    cl_kernel kernel = NEW(clCreateKernel, program, "kinds");
    cl_mem out = word_buffer(0);
    cl_mem table = word_buffer(30);
    const struct record record = {1, 1ULL << 40, {0, 0, 2}};
    SET_ARG(kernel, OUT, cl_mem, out);
    SET_ARG(kernel, NUMBER, cl_ulong, (uintptr_t)table);
    OK(clSetKernelArg(kernel, MAYBE, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(kernel, SCRATCH, sizeof(cl_ulong), NULL));
    OK(clSetKernelArg(kernel, VALUE, sizeof record, &record));
    OK(clSetKernelArg(kernel, PAIR, sizeof(cl_uint2), (cl_uint[]){3, 4}));
    SET_ARG(kernel, TABLE, cl_mem, table);
    launch(cl.queue, kernel, 1, NULL);
    const cl_ulong expected[] = {(uintptr_t)table, 99, (1ULL << 40) + 3, 34};
    assert_bytes(contents(out), expected, sizeof expected);
    SET_ARG(kernel, MAYBE, cl_mem, table);
    launch(cl.queue, kernel, 1, NULL);
    assert_int_equal(((cl_ulong *)contents(out))[1], 30);
    SET_ARG(kernel, MAYBE, cl_mem, NULL);
    launch(cl.queue, kernel, 1, NULL);
    assert_int_equal(((cl_ulong *)contents(out))[1], 99);
}

TEST(handles_numbers_structs_and_local_memory_are_told_apart)
{
    check_kinds(built(source, NULL));
}

TEST(argument_kinds_are_known_for_a_binary)
{
    cl_program program = binary_program(binary_of(built(source, NULL)));
    build(program, NULL);
    check_kinds(program);
}

TEST(argument_kinds_are_known_after_a_link)
{
    check_kinds(linked(compiled(source, NULL), NULL, NULL));
}

TEST(the_options_query_shows_nothing_added)
{
    assert_string_equal(BUILD_TEXT(built(source, NULL), CL_PROGRAM_BUILD_OPTIONS), "");
}

#define ARG_INFO(type, kernel, index, name) INFO(type, clGetKernelArgInfo, kernel, index, name)

TEST(arguments_describe_themselves)
{
    cl_kernel kernel = build_kernel(source, "-cl-kernel-arg-info", "kinds");
    assert_int_equal(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS), ARGUMENT_COUNT);
    assert_string_equal(TEXT(clGetKernelArgInfo, kernel, MAYBE, CL_KERNEL_ARG_NAME), "maybe");
    assert_string_equal(TEXT(clGetKernelArgInfo, kernel, MAYBE, CL_KERNEL_ARG_TYPE_NAME), "uint*");
    assert_string_equal(TEXT(clGetKernelArgInfo, kernel, VALUE, CL_KERNEL_ARG_TYPE_NAME), "record");
    assert_int_equal(ARG_INFO(cl_bitfield, kernel, MAYBE, CL_KERNEL_ARG_TYPE_QUALIFIER),
                     CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    assert_int_equal(ARG_INFO(cl_uint, kernel, SCRATCH, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                     CL_KERNEL_ARG_ADDRESS_LOCAL);
    assert_int_equal(ARG_INFO(cl_uint, kernel, OUT, CL_KERNEL_ARG_ACCESS_QUALIFIER),
                     CL_KERNEL_ARG_ACCESS_NONE);
    FAILS(CL_INVALID_ARG_INDEX,
          clGetKernelArgInfo(kernel, ARGUMENT_COUNT, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}));
}

TEST(bad_arguments_are_refused)
{
    cl_kernel kernel = build_kernel(source, NULL, "kinds");
    const void *zeros = host_zeros(KIB);
    FAILS(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, ARGUMENT_COUNT, 8, zeros));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, OUT, 4, zeros));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, NUMBER, 4, zeros));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, PAIR, 16, zeros));
    FAILS(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, NUMBER, 8, NULL));
    FAILS(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, SCRATCH, 8, zeros));
    FAILS(CL_INVALID_KERNEL_ARGS, clEnqueueTask(cl.queue, kernel, NO_EVENTS));
}

TEST(a_struct_of_the_wrong_size_is_refused)
{
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(build_kernel(source, NULL, "kinds"), VALUE,
                                              sizeof(struct record) - 8, host_zeros(KIB)));
}

TEST(all_kernels_of_a_program_are_made_at_once)
{
    cl_program program = built(source, NULL);
    cl_kernel kernels[2];
    cl_uint count = 0;
    OK(clCreateKernelsInProgram(program, 2, kernels, &count));
    assert_int_equal(count, 2);
    const char *names[2];
    for (size_t i = 0; i < 2; i++) {
        KEEP(kernels[i]);
        names[i] = TEXT(clGetKernelInfo, kernels[i], CL_KERNEL_FUNCTION_NAME);
        assert_contains("kinds where", names[i]);
        assert_ptr_equal(INFO(cl_program, clGetKernelInfo, kernels[i], CL_KERNEL_PROGRAM), program);
    }
    assert_string_not_equal(names[0], names[1]);
    FAILS(CL_INVALID_VALUE, clCreateKernelsInProgram(program, 1, kernels, NULL));
    REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "missing");
}

TEST(a_launch_has_its_offsets_and_sizes)
{
    cl_kernel kernel = build_kernel(source, NULL, "where");
    cl_mem out = word_buffer(0);
    SET_ARG(kernel, 0, cl_mem, out);
    OK(clEnqueueNDRangeKernel(cl.queue, kernel, 2, XYZ(3, 5, 0), XYZ(4, 4, 1), XYZ(2, 1, 1), NO_EVENTS));
    const cl_uint *places = contents(out);
    for (cl_uint i = 0; i < WORDS; i++)
        assert_int_equal(places[i], 100 * (5 + i / 4) + 10 * (3 + i % 4) + i % 2);
}

TEST(a_required_work_group_size_is_reported_and_enforced)
{
    cl_kernel kernel = build_kernel(source, NULL, "where");
    SET_ARG(kernel, 0, cl_mem, word_buffer(0));
    assert_bytes(TEXT(clGetKernelWorkGroupInfo, kernel, cl.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
                 XYZ(2, 1, 1), 3 * sizeof(size_t));
    FAILS(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, XYZ(4, 1, 1), XYZ(4, 1, 1), NO_EVENTS));
}

static cl_kernel kernel_advancing(cl_mem words, cl_uint addend)
{
    cl_kernel kernel = advance_kernel();
    SET_ARG(kernel, 0, cl_mem, words);
    SET_ARG(kernel, 1, cl_uint, addend);
    return kernel;
}

TEST(bad_work_sizes_are_refused)
{
    cl_kernel kernel = kernel_advancing(new_buffer(MIB), 1);
    size_t too_many =
        2 * INFO(size_t, clGetKernelWorkGroupInfo, kernel, cl.device, CL_KERNEL_WORK_GROUP_SIZE);
    const size_t *square = XYZ(too_many / 2, 2, 1);
    FAILS(CL_INVALID_WORK_DIMENSION,
          clEnqueueNDRangeKernel(cl.queue, kernel, 0, NULL, square, NULL, NO_EVENTS));
    FAILS(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(cl.queue, kernel, 2, NULL, square, square, NO_EVENTS));
    FAILS(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, XYZ(7, 1, 1), XYZ(2, 1, 1), NO_EVENTS));
}

TEST(an_empty_range_succeeds_and_does_nothing)
{
    require_version(210);
    cl_mem words = word_buffer(1);
    wait_for(
        ENQUEUE(clEnqueueNDRangeKernel, cl.queue, kernel_advancing(words, 1), 1, NULL, ORIGIN, NULL, NOW));
    assert_words(words, 1);
}

TEST(a_launch_with_too_much_local_memory_is_refused)
{
    cl_kernel kernel =
        build_kernel("kernel void hoard(local volatile uint *scratch) { scratch[0] = 1; }", NULL, "hoard");
    size_t size = 2 * DEVICE_INFO(cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE);
    OK(clSetKernelArg(kernel, 0, size, NULL));
    assert_in_range(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, cl.device, CL_KERNEL_LOCAL_MEM_SIZE),
                    size, 2 * size);
    FAILS(CL_OUT_OF_RESOURCES, clEnqueueTask(cl.queue, kernel, NO_EVENTS));
}

TEST(a_launch_keeps_the_arguments_it_was_enqueued_with)
{
    cl_mem first = word_buffer(1);
    cl_mem second = word_buffer(2);
    cl_event gate = new_gate();
    advance(cl.queue, first, 10, gate);
    advance(cl.queue, second, 20, NULL);
    SET_ARG(cl.advance, 1, cl_uint, 30);
    open_gate(gate);
    assert_words(first, 13);
    assert_words(second, 26);
}

TEST(a_kernel_does_not_keep_its_arguments_alive)
{
    static atomic_int destroyed;
    cl_mem words = word_buffer(0);
    OK(clSetMemObjectDestructorCallback(words, count_destruction, &destroyed));
    kernel_advancing(words, 1);
    release_now(words);
    await_count(&destroyed, 1);
}

TEST(a_command_keeps_its_kernel_and_arguments_alive)
{
    cl_mem words = word_buffer(1);
    cl_mem result = word_buffer(0);
    cl_kernel kernel = kernel_advancing(words, 1);
    cl_event gate = new_gate();
    launch(cl.queue, kernel, WORDS, gate);
    OK(clEnqueueCopyBuffer(cl.queue, words, result, 0, 0, WORD_BYTES, NO_EVENTS));
    release_now(INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM));
    release_now(kernel);
    release_now(words);
    open_gate(gate);
    assert_words(result, 4);
}

TEST(a_clone_starts_with_the_same_arguments_and_goes_its_own_way)
{
    require_version(210);
    cl_mem words = word_buffer(0);
    cl_kernel original = kernel_advancing(words, 1);
    cl_kernel clone = NEW(clCloneKernel, original);
    SET_ARG(original, 1, cl_uint, 2);
    launch(cl.queue, clone, WORDS, NULL);
    launch(cl.queue, original, WORDS, NULL);
    assert_words(words, 5);
}

static void check_sub_group_queries(clGetKernelSubGroupInfoKHR_fn query)
{
    const char *options = require_opencl_c_2(CL_DEVICE_MAX_NUM_SUB_GROUPS, "sub-groups");
    cl_kernel kernel = build_kernel("kernel void groups(global uint *out) {\n"
                                    "    out[0] = get_max_sub_group_size();\n"
                                    "    out[1] = get_num_sub_groups();\n"
                                    "}\n",
                                    options, "groups");
    const size_t items = 64;
    cl_mem out = word_buffer(0);
    SET_ARG(kernel, 0, cl_mem, out);
    OK(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &items, &items, NO_EVENTS));
    const cl_uint *seen = contents(out);
    assert_int_equal(INFO(size_t, query, kernel, cl.device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                          sizeof items, &items),
                     seen[0]);
    assert_int_equal(
        INFO(size_t, query, kernel, cl.device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof items, &items),
        seen[1]);
}

TEST(sub_group_queries_agree_with_the_kernel)
{
    check_sub_group_queries(clGetKernelSubGroupInfo);
}

TEST(the_extension_function_answers_sub_group_queries)
{
    check_sub_group_queries(EXTENSION(clGetKernelSubGroupInfoKHR));
}

TEST(the_suggested_local_size_divides_the_range)
{
    require(has_extension("cl_khr_suggested_local_work_size"), "suggested local sizes");
    const size_t items = 96;
    size_t local = 0;
    OK(EXTENSION(clGetKernelSuggestedLocalWorkSizeKHR)(cl.queue, kernel_advancing(new_buffer(KIB), 1), 1,
                                                       NULL, &items, &local));
    assert_true(local != 0 && items % local == 0);
}
