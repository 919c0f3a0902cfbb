/* cl_intel_unified_shared_memory. */
#include "fixture.h"
#include "usm.h"

#include <pthread.h>
#include <unistd.h>

#define BULK (300 * KIB + 13) /* too much to go with its command */

enum usm_kind { HOST, SHARED, DEVICE, KINDS };

static const char source[] =
    "kernel void add(global uchar *bytes, uint stride, uint rounds) {\n"
    "    volatile global uchar *own = bytes + get_global_id(0) * stride;\n"
    "    for (uint i = 0; i < rounds; i++) ++*own;\n"
    "}\n"
    "struct link { global struct link *next; ulong value; };\n"
    "kernel void walk(global struct link *first) {\n"
    "    for (global struct link *at = first->next; at; at = at->next) first->value += at->value++;\n"
    "}\n"
    "kernel void tell(global ulong *out, global uchar *given) { *out = (ulong)given; }\n";

struct link {
    struct link *next;
    cl_ulong value;
};

static cl_ulong capabilities(cl_device_info name)
{
    require(has_extension("cl_intel_unified_shared_memory"), "unified shared memory");
    return DEVICE_INFO(cl_ulong, name);
}

static void require_usm(void)
{
    require(capabilities(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL) &&
                capabilities(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
            "host and shared allocations");
}

static void *usm_of(enum usm_kind kind, size_t size)
{
    require_usm();
    return kind == HOST ? host_usm(size) : kind == SHARED ? shared_usm(size) : device_usm(cl.device, size);
}

static uint8_t *usm_with(enum usm_kind kind, const void *data, size_t size)
{
    uint8_t *address = usm_of(kind, size);
    if (kind == DEVICE)
        copy_now(address, data, size);
    else
        memcpy(address, data, size);
    return address;
}

static void assert_usm(const void *address, const void *expected, size_t size)
{
    void *bytes = host_zeros(size);
    copy_now(bytes, address, size);
    assert_bytes(bytes, expected, size);
}

static cl_kernel kernel_on(const char *name, const void *address)
{
    if (!cl.program) cl.program = built(source, NULL);
    cl_kernel kernel = NEW(clCreateKernel, cl.program, name);
    set_pointer(kernel, 0, address);
    return kernel;
}

static cl_kernel adder(const void *address, cl_uint stride, cl_uint rounds)
{
    cl_kernel kernel = kernel_on("add", address);
    SET_ARG(kernel, 1, cl_uint, stride);
    SET_ARG(kernel, 2, cl_uint, rounds);
    return kernel;
}

static cl_event add_one(const void *address, size_t size, cl_event after)
{
    return launch(cl.queue, adder(address, 1, 1), size, after);
}

static uint8_t *plus_one(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) bytes[i]++;
    return bytes;
}

#define ALLOCATION_INFO(type, address, name) INFO(type, USM(clGetMemAllocInfo), cl.context, address, name)

/* ---- Allocations ---- */

TEST(device_allocations_are_always_there)
{
    EXPECT(capabilities(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
}

TEST(an_allocation_tells_of_itself_at_any_address)
{
    static const cl_uint types[] = {CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL,
                                    CL_MEM_TYPE_DEVICE_INTEL};
    for (enum usm_kind kind = HOST; kind < KINDS; kind++) {
        char *base = usm_of(kind, SMALL), *last = base + SMALL - 1;
        assert_int_equal(ALLOCATION_INFO(cl_uint, last, CL_MEM_ALLOC_TYPE_INTEL), types[kind]);
        assert_ptr_equal(ALLOCATION_INFO(void *, last, CL_MEM_ALLOC_BASE_PTR_INTEL), base);
        assert_int_equal(ALLOCATION_INFO(size_t, last, CL_MEM_ALLOC_SIZE_INTEL), SMALL);
        assert_int_equal(ALLOCATION_INFO(cl_ulong, base, CL_MEM_ALLOC_FLAGS_INTEL), 0);
        assert_ptr_equal(ALLOCATION_INFO(cl_device_id, base, CL_MEM_ALLOC_DEVICE_INTEL),
                         kind == HOST ? NULL : cl.device);
    }
}

TEST(other_memory_is_unknown)
{
    void *freed = usm_of(HOST, SMALL), *own = host_zeros(SMALL);
    release_now(freed);
    assert_int_equal(ALLOCATION_INFO(cl_uint, freed, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    assert_int_equal(ALLOCATION_INFO(cl_uint, own, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    assert_null(ALLOCATION_INFO(void *, own, CL_MEM_ALLOC_BASE_PTR_INTEL));
    assert_int_equal(ALLOCATION_INFO(size_t, own, CL_MEM_ALLOC_SIZE_INTEL), 0);
    assert_null(ALLOCATION_INFO(cl_device_id, own, CL_MEM_ALLOC_DEVICE_INTEL));
}

TEST(flags_and_alignment_are_kept)
{
    const cl_mem_properties_intel flags[] = {CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 0};
    require_usm();
    void *address = keep(CHECKED(USM(clHostMemAlloc), cl.context, flags, 1, 128), KIND_USM);
    assert_int_equal((uintptr_t)address % 128, 0);
    assert_int_equal(ALLOCATION_INFO(cl_ulong, address, CL_MEM_ALLOC_FLAGS_INTEL), flags[1]);
}

TEST(bad_allocations_are_refused)
{
    const cl_mem_properties_intel unknown[] = {0x7777, 1, 0};
    require_usm();
    const size_t too_much = DEVICE_INFO(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1;
    REFUSED(CL_INVALID_CONTEXT, USM(clHostMemAlloc), NULL, NULL, SMALL, 0);
    REFUSED(CL_INVALID_BUFFER_SIZE, USM(clHostMemAlloc), cl.context, NULL, 0, 0);
    REFUSED(CL_INVALID_BUFFER_SIZE, USM(clDeviceMemAlloc), cl.context, cl.device, NULL, too_much, 0);
    REFUSED(CL_INVALID_VALUE, USM(clSharedMemAlloc), cl.context, cl.device, NULL, SMALL, 3);
    REFUSED(CL_INVALID_PROPERTY, USM(clHostMemAlloc), cl.context, unknown, SMALL, 0);
    REFUSED(CL_INVALID_DEVICE, USM(clDeviceMemAlloc), cl.context, NULL, NULL, SMALL, 0);
}

TEST(only_an_allocation_or_null_can_be_freed)
{
    require_usm();
    OK(USM(clMemFree)(cl.context, NULL));
    OK(USM(clMemFree)(cl.context, CHECKED(USM(clHostMemAlloc), cl.context, NULL, SMALL, 0)));
    FAILS(CL_INVALID_VALUE, USM(clMemFree)(cl.context, host_zeros(SMALL)));
    FAILS(CL_INVALID_CONTEXT, USM(clMemBlockingFree)(NULL, usm_of(HOST, SMALL)));
}

TEST(a_blocking_free_waits_for_the_kernel)
{
    void *address = usm_of(SHARED, SMALL);
    cl_event event = launch(cl.queue, adder(address, 1, 1 << 22), 1, NULL);
    OK(clFlush(cl.queue));
    release_now(address);
    assert_int_equal(status_of(event), CL_COMPLETE);
}

/* ---- Commands ---- */

TEST(copies_go_between_all_kinds)
{
    for (size_t size = SMALL; size <= BULK; size += BULK - SMALL) {
        for (int pair = 0; pair < KINDS * KINDS; pair++) {
            uint8_t *noise = host_noise(size), *expected = host_noise(size);
            uint8_t *from = usm_with(pair / KINDS, noise, size), *to = usm_with(pair % KINDS, expected, size);
            cl_event event =
                ENQUEUE(USM(clEnqueueMemcpy), cl.queue, CL_FALSE, to + 3, from + 1, size - 5, NOW);
            assert_int_equal(EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE),
                             CL_COMMAND_MEMCPY_INTEL);
            memcpy(expected + 3, noise + 1, size - 5);
            assert_usm(to, expected, size);
        }
    }
}

TEST(a_copy_within_the_programs_own_memory_takes_its_turn)
{
    uint8_t *noise = host_noise(SMALL), *first = host_zeros(SMALL), *second = host_zeros(SMALL);
    ENQUEUE(USM(clEnqueueMemcpy), cl.queue, CL_FALSE, first, usm_with(DEVICE, noise, SMALL), SMALL, NOW);
    copy_now(second, first, SMALL);
    assert_bytes(second, noise, SMALL);
}

TEST(fills_take_patterns_of_every_size)
{
    for (enum usm_kind kind = HOST; kind < KINDS; kind++) {
        uint8_t *expected = host_noise(SMALL), *address = usm_with(kind, expected, SMALL);
        for (size_t size = 1; size <= 128; size *= 2) {
            const uint8_t *pattern = host_noise(size);
            cl_event event =
                ENQUEUE(USM(clEnqueueMemFill), cl.queue, address + 2 * size, pattern, size, 2 * size, NOW);
            assert_int_equal(EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE),
                             CL_COMMAND_MEMFILL_INTEL);
            memcpy(mempcpy(expected + 2 * size, pattern, size), pattern, size);
        }
        OK(USM(clEnqueueMemset)(cl.queue, address + 900, 7, 3, NO_EVENTS));
        memset(expected + 900, 7, 3);
        assert_usm(address, expected, SMALL);
    }
}

TEST(a_copy_needs_two_addresses)
{
    void *address = usm_of(SHARED, SMALL);
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemcpy)(cl.queue, CL_TRUE, NULL, address, 8, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemcpy)(cl.queue, CL_TRUE, address, NULL, 8, NO_EVENTS));
}

TEST(bad_commands_are_refused)
{
    char *address = usm_of(SHARED, SMALL), pattern[8] = {0};
    FAILS(CL_MEM_COPY_OVERLAP, USM(clEnqueueMemcpy)(cl.queue, CL_TRUE, address, address + 4, 8, NO_EVENTS));
    FAILS(CL_INVALID_COMMAND_QUEUE, USM(clEnqueueMemcpy)(NULL, CL_TRUE, address, pattern, 8, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemFill)(cl.queue, address, pattern, 3, 6, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemFill)(cl.queue, address, pattern, 4, 6, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemFill)(cl.queue, address, NULL, 4, 8, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(clEnqueueMemFill)(cl.queue, NULL, pattern, 4, 8, NO_EVENTS));
}

TEST(a_migration_keeps_the_contents)
{
    uint8_t *noise = host_noise(SMALL), *address = usm_with(SHARED, noise, SMALL);
    add_one(address, SMALL, NULL);
    cl_event event =
        ENQUEUE(USM(clEnqueueMigrateMem), cl.queue, address, SMALL, CL_MIGRATE_MEM_OBJECT_HOST, NOW);
    wait_for(event);
    assert_int_equal(EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MIGRATEMEM_INTEL);
    assert_bytes(address, plus_one(noise, SMALL), SMALL);
}

TEST(advice_takes_its_turn)
{
    void *address = usm_of(SHARED, SMALL);
    cl_event gate = new_gate();
    cl_event event = ENQUEUE(USM(clEnqueueMemAdvise), cl.queue, address, SMALL, 0, AFTER(gate));
    assert_held_back(event);
    open_gate(gate);
    wait_for(event);
    assert_int_equal(EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MEMADVISE_INTEL);
}

TEST(buffers_are_written_from_it_and_read_into_it_between_kernels)
{
    for (size_t size = SMALL; size <= BULK; size += BULK - SMALL) {
        uint8_t *noise = host_noise(size), *from = usm_with(HOST, noise, size), *to = usm_of(HOST, size);
        cl_mem buffer = new_buffer(size);
        add_one(from, size, NULL);
        OK(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, size, from, NO_EVENTS));
        OK(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, size, to, NO_EVENTS));
        wait_for(add_one(to, size, NULL));
        assert_bytes(to, plus_one(plus_one(noise, size), size), size);
    }
}

TEST(a_buffer_can_lie_on_it)
{
    uint8_t *noise = host_noise(SMALL), *address = usm_with(HOST, noise, SMALL);
    cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, SMALL, address);
    cl_kernel kernel = adder(address, 1, 1);
    launch(cl.queue, kernel, SMALL, NULL);
    SET_ARG(kernel, 0, cl_mem, buffer);
    launch(cl.queue, kernel, SMALL, NULL);
    assert_contents(buffer, plus_one(plus_one(noise, SMALL), SMALL));
    assert_bytes(address, noise, SMALL);
}

/* ---- Kernels ---- */

TEST(a_kernel_gets_the_address_that_the_host_has)
{
    cl_ulong *out = usm_of(HOST, sizeof *out);
    cl_kernel kernel = kernel_on("tell", out);
    for (enum usm_kind kind = HOST; kind <= KINDS; kind++) {
        const char *address = kind == KINDS ? NULL : (char *)usm_of(kind, SMALL) + 5;
        set_pointer(kernel, 1, address);
        wait_for(launch(cl.queue, kernel, 1, NULL));
        assert_int_equal(*out, (uintptr_t)address);
    }
    FAILS(CL_INVALID_ARG_INDEX, USM(clSetKernelArgMemPointer)(kernel, 2, out));
}

TEST(the_host_and_kernels_take_turns_with_no_map)
{
    for (enum usm_kind kind = HOST; kind <= SHARED; kind++) {
        uint8_t *expected = host_noise(BULK), *address = usm_with(kind, expected, BULK);
        for (size_t turn = 0; turn < 3; turn++) {
            address[turn * 5000]--, expected[turn * 5000]--; /* back to what it was before the last kernel */
            add_one(address, BULK, NULL);
            OK(clFinish(cl.queue));
            assert_bytes(address, plus_one(expected, BULK), BULK);
        }
    }
}

enum declaring { BY_KIND, BY_LIST, NOT_AT_ALL };

static void follow_stored_pointers(enum declaring how)
{
    struct link *first = usm_of(SHARED, sizeof *first), *links[KINDS], *next = NULL;
    for (enum usm_kind kind = HOST; kind < KINDS; kind++)
        next = links[kind] = (void *)usm_with(kind, &(struct link){next, 10 << kind}, sizeof *next);
    *first = (struct link){next, 0};
    cl_kernel kernel = kernel_on("walk", first);
    if (how == BY_LIST)
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof links, links));
    else if (how == BY_KIND)
        allow_indirect_access(kernel);
    wait_for(launch(cl.queue, kernel, 1, NULL));
    assert_int_equal(first->value, 70);
    links[HOST]->value += 1000;
    wait_for(launch(cl.queue, kernel, 1, NULL));
    assert_int_equal(first->value, 70 + 1073);
    assert_int_equal(links[SHARED]->value, 22);
    assert_usm(&links[DEVICE]->value, &(cl_ulong){42}, sizeof(cl_ulong));
}

TEST(stored_pointers_work_by_indirect_access)
{
    follow_stored_pointers(BY_KIND);
}

TEST(stored_pointers_work_by_a_list)
{
    follow_stored_pointers(BY_LIST);
}

TEST(a_cpu_follows_undeclared_pointers)
{
    require(DEVICE_INFO(cl_device_type, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU, "a CPU");
    follow_stored_pointers(NOT_AT_ALL);
}

enum { LONG_ROUNDS = (1 << 15) + 1, PAIRS = 256 }; /* which add 1 to a byte */

TEST(the_host_works_on_another_allocation_while_a_kernel_runs)
{
    uint8_t *noise = host_noise(PAIRS), *busy = usm_with(SHARED, noise, PAIRS), *other = usm_of(HOST, SMALL);
    cl_kernel kernel = adder(busy, 1, LONG_ROUNDS);
    allow_indirect_access(kernel);
    cl_event event = launch(cl.queue, kernel, PAIRS, NULL);
    OK(clFlush(cl.queue));
    uint8_t *expected = host_noise(SMALL);
    memcpy(other, expected, SMALL);
    wait_for(event);
    assert_bytes(busy, plus_one(noise, PAIRS), PAIRS);
    assert_bytes(other, expected, SMALL);
    wait_for(add_one(other, SMALL, NULL));
    assert_bytes(other, plus_one(expected, SMALL), SMALL);
}

TEST(the_host_works_on_the_odd_bytes_while_kernels_have_the_even)
{
    const size_t size = (size_t)2 * PAIRS;
    uint8_t *expected = host_noise(size), *address = usm_with(HOST, expected, size);
    cl_kernel kernel = adder(address, 2, LONG_ROUNDS);
    for (int turn = 0; turn < 3; turn++) {
        launch(cl.queue, kernel, PAIRS, NULL);
        OK(clFlush(cl.queue));
        for (size_t i = 1; i < size; i += 2) address[i]++;
        plus_one(expected, size);
    }
    OK(clFinish(cl.queue));
    assert_bytes(address, expected, size);
}

TEST(a_kernel_sees_what_was_written_until_its_gate_opened)
{
    uint8_t *address = usm_of(HOST, SMALL), *noise = host_noise(SMALL);
    cl_event gate = new_gate(), event = add_one(address, SMALL, gate);
    OK(clFlush(cl.queue));
    memcpy(address, noise, SMALL);
    open_gate(gate);
    assert_int_equal(poll_until_done(event), CL_COMPLETE);
    assert_bytes(address, plus_one(noise, SMALL), SMALL);
}

struct relay {
    uint8_t *address;
    cl_event gate;
};

static void CL_CALLBACK double_and_go_on(cl_event event, cl_int status, void *data)
{
    const struct relay *relay = data;
    (void)event;
    *relay->address *= 2;
    clSetUserEventStatus(relay->gate, status);
}

TEST(a_callback_works_between_two_kernels)
{
    struct relay relay = {usm_with(HOST, &(uint8_t){4}, 1), new_gate()};
    cl_event first = add_one(relay.address, 1, NULL), second = add_one(relay.address, 1, relay.gate);
    OK(clSetEventCallback(first, CL_COMPLETE, double_and_go_on, &relay));
    wait_for(second);
    assert_int_equal(*relay.address, 11);
}

TEST(a_system_call_reads_into_it)
{
    uint8_t *noise = host_noise(SMALL), *address = usm_of(SHARED, SMALL);
    int ends[2];
    wait_for(add_one(address, SMALL, NULL));
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], noise, SMALL), SMALL);
    assert_int_equal(read(ends[0], address, SMALL), SMALL);
    close(ends[0]), close(ends[1]);
    wait_for(add_one(address, SMALL, NULL));
    assert_bytes(address, plus_one(noise, SMALL), SMALL);
}

enum { THREADS = 4, TURNS = 40 };

struct counter {
    cl_command_queue queue;
    cl_kernel kernel;
    uint8_t *address;
    pthread_t thread;
};

static void *count_in_turns(void *argument)
{
    const struct counter *counter = argument;
    for (int turn = 0; turn < TURNS; turn++) {
        ++*counter->address;
        if (clEnqueueTask(counter->queue, counter->kernel, NO_EVENTS) || clFinish(counter->queue)) break;
    }
    return NULL;
}

TEST(threads_count_in_neighbouring_bytes)
{
    struct counter counters[THREADS];
    uint8_t *address = usm_with(HOST, host_zeros(THREADS), THREADS);
    for (int i = 0; i < THREADS; i++)
        counters[i] = (struct counter){new_queue(0), adder(address + i, 1, 1), address + i, 0};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&counters[i].thread, NULL, count_in_turns, &counters[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(counters[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(address[i], 2 * TURNS);
}
