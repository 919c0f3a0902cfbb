/* Unified shared memory, and SVM on several nodes. */
#include "scenario.h"
#include "usm.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };

static const char source[] = "kernel void add(global uint *word) { ++*word; }\n"
                             "kernel void follow(global uint *global *stored) { ++**stored; }\n"
                             "kernel void own_address(global ulong *out) { volatile uint own[64]; own[*out % "
                             "64] = 1; *out = (ulong)own; }\n";

static void open_all(void)
{
    open_devices(MOST_DEVICES, 0, NULL);
    cl.program = built(source, NULL);
}

static cl_kernel kernel_named(const char *name)
{
    return NEW(clCreateKernel, cl.program, name);
}

static void run_on(cl_uint device, cl_kernel kernel, const void *address)
{
    set_pointer(kernel, 0, address);
    OK(clEnqueueTask(cl.queues[device], kernel, NO_EVENTS));
    OK(clFinish(cl.queues[device]));
}

static size_t resident_bytes(void)
{
    char text[256] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtoul(strchr(text, ' '), NULL, 10) * (size_t)getpagesize();
}

SCENARIO(usm_claims)
{
    find_devices();
    for (cl_device_info name = CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL;
         name <= CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL; name++)
        printf("%d ", (int)DEVICE_INFO(cl_ulong, name));
}

/* In each step, either side changes one page of many that hold data. */
SCENARIO(usm_steps)
{
    const size_t size = MIB / 2, stride = PAGE / sizeof(cl_uint);
    open_all();
    cl_kernel kernel = kernel_named("add");
    allow_indirect_access(kernel);
    cl_uint *words = memset(shared_usm(size), 1, size);
    run_on(0, kernel, words + 1);
    for (size_t step = 0; step < number; step++) {
        words[step * stride] = 5;
        run_on(0, kernel, &words[step * stride]);
        EXPECT(words[step * stride] == 6);
    }
}

/* More changes than are under way at once, either way. */
SCENARIO(usm_in_bulk)
{
    const size_t size = 12 * MIB + 1;
    open_all();
    uint8_t *noise = host_noise(size), *from = memcpy(shared_usm(size), noise, size), *to = host_usm(size);
    void *between = device_usm(cl.device, size);
    copy_now(between, from, size);
    copy_now(to, between, size);
    assert_bytes(to, noise, size);
}

/* More to compare than is done at once. */
SCENARIO(usm_far_apart)
{
    const size_t count = 260 * MIB / sizeof(cl_uint);
    open_all();
    cl_uint *words = shared_usm(count * sizeof *words);
    words[count - 1] = 4;
    run_on(0, kernel_named("add"), &words[count - 1]);
    EXPECT(words[count - 1] == 5);
}

SCENARIO(usm_sets_no_handler)
{
    static struct sigaction before[NSIG], after;
    for (int i = 1; i < NSIG; i++) sigaction(i, NULL, &before[i]);
    open_all();
    cl_uint *word = shared_usm(sizeof *word);
    run_on(0, kernel_named("add"), word);
    ++*word;
    for (int i = 1; i < NSIG; i++)
        EXPECT(sigaction(i, NULL, &after) || after.sa_handler == before[i].sa_handler);
}

SCENARIO(usm_on_the_device_alone)
{
    const size_t size = 64 * MIB;
    cl_uint last = 0;
    open_all();
    const size_t before = resident_bytes();
    char *address = device_usm(cl.device, size);
    OK(USM(clEnqueueMemFill)(cl.queue, address, &(cl_uint){6}, sizeof last, size, NO_EVENTS));
    run_on(0, kernel_named("add"), address + size - sizeof last);
    copy_now(&last, address + size - sizeof last, sizeof last);
    EXPECT(last == 7 && resident_bytes() < before + size / 4);
}

SCENARIO(usm_and_a_child)
{
    int status = 1;
    open_all();
    cl_kernel kernel = kernel_named("add");
    cl_uint *word = memset(shared_usm(sizeof *word), 0, sizeof *word);
    run_on(0, kernel, word);
    *word = 10;
    const pid_t child = fork();
    if (child == 0) _exit(++*word != 11);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    run_on(0, kernel, word);
    *word *= 2;
    run_on(0, kernel, word);
    EXPECT(*word == 23);
}

/* The limit has room for one of them. */
SCENARIO(usm_within_a_limit)
{
    const size_t size = 3 * MIB;
    open_devices(1, 0, NULL);
    for (int kind = 0; kind < 3; kind++) {
        void *address = kind == 0   ? host_usm(size)
                        : kind == 1 ? shared_usm(size)
                                    : device_usm(cl.device, size);
        REFUSED(CL_OUT_OF_RESOURCES, USM(clHostMemAlloc), cl.context, NULL, size, 0);
        REFUSED(CL_OUT_OF_RESOURCES, USM(clDeviceMemAlloc), cl.context, cl.device, NULL, size, 0);
        EXPECT(!clSVMAlloc(cl.context, 0, size, 0));
        release_now(address);
    }
}

/* Takes the addresses that the next allocation would have got. */
SCENARIO(usm_after_a_clash)
{
    open_all();
    char *first = shared_usm(PAGE);
    if (number) release_now(first); /* a driver then offers the same again */
    char *taken = first;
    while (mmap(taken, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != taken)
        taken += PAGE;
    cl_uint *word = shared_usm(PAGE);
    *word = 4;
    run_on(0, kernel_named("add"), word);
    EXPECT(*word == 5 && (char *)word != taken);
}

SCENARIO(usm_tells_its_address)
{
    open_all();
    cl_uint *word = memset(shared_usm(sizeof *word), 0, sizeof *word);
    run_on(0, kernel_named("add"), word);
    EXPECT(*word == 1);
    printf("%p\n", (void *)word);
}

static void CL_CALLBACK note_destruction(cl_context context, void *counter)
{
    (void)context;
    atomic_fetch_add((atomic_int *)counter, 1);
}

SCENARIO(usm_left_to_its_context)
{
    static atomic_int destructions;
    open_all();
    void *address = CHECKED(USM(clHostMemAlloc), cl.context, NULL, PAGE, 0);
    OK(clSetContextDestructorCallback(cl.context, note_destruction, &destructions));
    run_on(0, kernel_named("add"), address);
    rig_close();
    await_count(&destructions, 1);
    EXPECT(msync(address, PAGE, MS_ASYNC) != 0);
}

/* What ran before the failure still has its results. */
SCENARIO(usm_behind_a_failed_gate)
{
    open_all();
    cl_kernel kernel = kernel_named("add");
    cl_uint *word = memset(shared_usm(sizeof *word), 0, sizeof *word);
    set_pointer(kernel, 0, word);
    cl_event gate = new_gate(),
             events[] = {launch(cl.queue, kernel, 1, NULL), launch(cl.queue, kernel, 1, gate)};
    OK(clSetUserEventStatus(gate, -1));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(2, events));
    EXPECT(*word == 1);
    wait_for(launch(new_queue(0), kernel, 1, NULL));
    EXPECT(*word == 2);
}

/* ---- Several nodes ---- */

SCENARIO(usm_stored_on_all_nodes)
{
    open_all();
    cl_kernel kernel = kernel_named("follow");
    allow_indirect_access(kernel);
    cl_uint **stored = shared_usm(sizeof *stored), *word = *stored = host_usm(sizeof *word);
    *word = 0;
    for (cl_uint turn = 0; turn < 4; turn++) run_on(turn % cl.device_count, kernel, stored);
    EXPECT(*word == 4);
}

SCENARIO(svm_stored_on_all_nodes)
{
    open_all();
    cl_kernel kernel = kernel_named("follow");
    void *stored = keep(clSVMAlloc(cl.context, 0, PAGE, 0), KIND_SVM);
    cl_uint *word = keep(clSVMAlloc(cl.context, 0, PAGE, 0), KIND_SVM);
    OK(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, stored, &word, sizeof word, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, word, &(cl_uint){0}, sizeof *word, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, stored));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof word, &word));
    cl_event last = NULL;
    for (cl_uint turn = 0; turn < 4; turn++)
        last = launch(cl.queues[turn % cl.device_count], kernel, 1, last);
    OK(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, word, sizeof *word, AFTER(last), NULL));
    EXPECT(*word == 4);
}

SCENARIO(usm_from_device_to_device)
{
    cl_uint word = 0;
    open_all();
    cl_kernel kernel = kernel_named("add");
    void *own[] = {device_usm(cl.devices[0], LARGE), device_usm(cl.devices[1], LARGE)};
    copy_now(own[0], &word, sizeof word);
    for (cl_uint turn = 0; turn < 4; turn++) {
        run_on(turn % 2, kernel, own[turn % 2]);
        OK(USM(clEnqueueMemcpy)(cl.queues[turn / 2], CL_TRUE, own[1 - turn % 2], own[turn % 2], LARGE,
                                NO_EVENTS));
    }
    copy_now(&word, own[1], sizeof word);
    EXPECT(word == 4);
}

SCENARIO(no_common_address)
{
    open_devices(MOST_DEVICES, 0, NULL);
    EXPECT(!clSVMAlloc(cl.context, 0, PAGE, 0));
    REFUSED(CL_OUT_OF_RESOURCES, USM(clHostMemAlloc), cl.context, NULL, PAGE, 0);
}

/* ---- Losses ---- */

SCENARIO(usm_read_an_address)
{
    open_all();
    cl_ulong *out = memset(shared_usm(sizeof *out), 0, sizeof *out);
    cl_kernel kernel = kernel_named("own_address");
    run_on(0, kernel, out);
    await_test();
    run_on(0, kernel, out);
}

static void CL_CALLBACK count_event(cl_event event, cl_int status, void *counter)
{
    (void)event, (void)status;
    atomic_fetch_add((atomic_int *)counter, 1);
}

/* The test takes the first node away. */
SCENARIO(usm_outlives_a_node)
{
    open_all();
    cl_kernel kernel = kernel_named("add");
    cl_uint *word = memset(shared_usm(sizeof *word), 0, sizeof *word);
    run_on(0, kernel, word);
    await_test();
    EXPECT(clEnqueueTask(cl.queue, kernel, NO_EVENTS) || clFinish(cl.queue));
    run_on(1, kernel, word);
    EXPECT(*word == 2);
}

/* A kernel has ended, as the other node's marker shows, and then the test takes its node away. */
SCENARIO(usm_is_lost_with_its_node)
{
    open_all();
    cl_kernel kernel = kernel_named("add");
    cl_uint *word = memset(shared_usm(sizeof *word), 0, sizeof *word);
    set_pointer(kernel, 0, word);
    cl_event event = launch(cl.queue, kernel, 1, NULL);
    atomic_int has_begun = 0;
    OK(clSetEventCallback(ENQUEUE(clEnqueueMarkerWithWaitList, cl.queues[1], AFTER(event)), CL_SUBMITTED,
                          count_event, &has_begun));
    OK(clFlush(cl.queue));
    OK(clFlush(cl.queues[1]));
    await_count(&has_begun, 1);
    await_test();
    const cl_int status = clWaitForEvents(1, &event);
    printf("%d %u\n", status, *word);
    EXPECT(status != CL_SUCCESS || *word == 1);
}
