/* Coarse-grained shared virtual memory. */
#include "fixture.h"

static const char *require_svm(void)
{
    require_version(200);
    require(DEVICE_INFO(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, "SVM");
    return cl.version >= 300 ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
}

static void *svm_alloc(size_t size)
{
    require_svm();
    void *memory = clSVMAlloc(cl.context, CL_MEM_READ_WRITE, size, 0);
    assert_non_null(memory);
    return memory;
}

static void *new_svm(size_t size)
{
    return keep(svm_alloc(size), KIND_SVM);
}

static void store(void *svm, const void *data, size_t size)
{
    OK(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_WRITE, svm, size, NO_EVENTS));
    memcpy(svm, data, size);
    OK(clEnqueueSVMUnmap(cl.queue, svm, NO_EVENTS));
}

static void assert_holds(void *svm, const void *expected, size_t size)
{
    wait_for(ENQUEUE(clEnqueueSVMMap, cl.queue, CL_FALSE, CL_MAP_READ, svm, size, NOW));
    const void *seen = host_copy(svm, size);
    OK(clEnqueueSVMUnmap(cl.queue, svm, NO_EVENTS));
    assert_bytes(seen, expected, size);
}

TEST(a_kernel_follows_a_list_across_allocations)
{
    struct node {
        struct node *next;
        cl_ulong value;
    } * nodes[4];
    for (size_t i = 0; i < COUNT(nodes); i++) {
        nodes[i] = new_svm(sizeof(struct node));
        store(nodes[i], &(struct node){i ? nodes[i - 1] : NULL, i + 1}, sizeof(struct node));
    }
    cl_kernel kernel = build_kernel("typedef struct node { global struct node *next; ulong value; } node;\n"
                                    "kernel void accumulate(global node *at) {\n"
                                    "    for (; at->next; at = at->next) at->next->value += at->value;\n"
                                    "}\n",
                                    require_svm(), "accumulate");
    OK(clSetKernelArgSVMPointer(kernel, 0, nodes[3]));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 3 * sizeof(void *), nodes));
    launch(cl.queue, kernel, 1, NULL);
    assert_holds(nodes[0], &(struct node){NULL, 10}, sizeof(struct node));
}

TEST(an_argument_may_point_inside_an_allocation)
{
    cl_uint *words = new_svm(4 * sizeof *words);
    store(words, (cl_uint[]){1, 2, 3, 4}, 4 * sizeof *words);
    cl_kernel kernel = advance_kernel();
    OK(clSetKernelArgSVMPointer(kernel, 0, words + 1));
    SET_ARG(kernel, 1, cl_uint, 1);
    launch(cl.queue, kernel, 2, NULL);
    assert_holds(words, (cl_uint[]){1, 7, 10, 4}, 4 * sizeof *words);
    assert_holds(words + 2, (cl_uint[]){10}, sizeof *words);
}

TEST(memcpy_works_in_all_four_directions_in_order)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        char *first = new_svm(size + 3);
        char *second = new_svm(size + 5);
        void *data = host_noise(size);
        void *relay = host_zeros(size);
        void *back = host_zeros(size);
        OK(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, first + 3, data, size, NO_EVENTS));
        OK(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, second + 5, first + 3, size, NO_EVENTS));
        OK(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, relay, second + 5, size, NO_EVENTS));
        OK(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, back, relay, size, NO_EVENTS));
        assert_bytes(back, data, size);
        assert_holds(second + 5, data, size);
    }
}

TEST(a_fill_changes_only_its_range)
{
    cl_uint *words = new_svm(4 * sizeof *words);
    store(words, (cl_uint[]){1, 2, 3, 4}, 4 * sizeof *words);
    OK(clEnqueueSVMMemFill(cl.queue, words + 1, &(cl_uint){9}, sizeof *words, 2 * sizeof *words, NO_EVENTS));
    assert_holds(words, (cl_uint[]){1, 9, 9, 4}, 4 * sizeof *words);
}

TEST(migration_keeps_contents)
{
    require_version(210);
    void *svm = new_svm(SMALL);
    void *data = host_noise(SMALL);
    store(svm, data, SMALL);
    OK(clEnqueueSVMMigrateMem(cl.queue, 1, (const void *[]){svm}, NULL, 0, NO_EVENTS));
    assert_holds(svm, data, SMALL);
}

TEST(an_enqueued_free_waits_its_turn)
{
    void *svm = svm_alloc(LARGE);
    void *data = host_noise(LARGE);
    void *back = host_zeros(LARGE);
    cl_event gate = new_gate();
    store(svm, data, LARGE);
    OK(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, back, svm, LARGE, AFTER(gate), NULL));
    cl_event freed = ENQUEUE(clEnqueueSVMFree, cl.queue, 1, &svm, NULL, NULL, NOW);
    assert_held_back(freed);
    open_gate(gate);
    wait_for(freed);
    assert_bytes(back, data, LARGE);
}

static atomic_int matching_frees;

static void CL_CALLBACK note_free(cl_command_queue queue, cl_uint count, void *pointers[], void *expected)
{
    if (queue == cl.queue && count == 1 && pointers[0] == expected) atomic_fetch_add(&matching_frees, 1);
}

TEST(a_free_callback_gets_the_list_as_it_was_at_the_call)
{
    void *list[] = {new_svm(SMALL)};
    cl_event gate = new_gate();
    OK(clEnqueueSVMFree(cl.queue, 1, list, note_free, list[0], AFTER(gate), NULL));
    memset(list, 0, sizeof list);
    open_gate(gate);
    OK(clFinish(cl.queue));
    await_count(&matching_frees, 1);
}

TEST(a_buffer_on_an_svm_pointer_shares_its_storage)
{
    cl_uint *words = new_svm(WORD_BYTES);
    cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, WORD_BYTES, words);
    OK(clEnqueueSVMMemFill(cl.queue, words, &(cl_uint){2}, sizeof *words, WORD_BYTES, NO_EVENTS));
    advance(cl.queue, buffer, 1, NULL);
    assert_words(buffer, 7);
    assert_holds(words, contents(buffer), WORD_BYTES);
    assert_true(MEM_INFO(cl_bool, buffer, CL_MEM_USES_SVM_POINTER));
    assert_false(MEM_INFO(cl_bool, word_buffer(0), CL_MEM_USES_SVM_POINTER));
}

TEST(bad_svm_calls_are_refused)
{
    char *svm = new_svm(KIB);
    assert_null(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 0, 0));
    assert_null(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, KIB, 3));
    FAILS(CL_MEM_COPY_OVERLAP, clEnqueueSVMMemcpy(cl.queue, CL_TRUE, svm, svm + 4, 8, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueSVMMemFill(cl.queue, svm, "abc", 3, 9, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, svm, 0, NO_EVENTS));
}
