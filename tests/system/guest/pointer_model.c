/* A seeded random workload on every kind of memory and on all devices, checked against a model.
 *
 * It has two lanes, each a chain of commands over random queues. The host works in one lane while the other
 * runs. Their host and shared memory are parts of the same allocations, which meet within a word.
 *
 * With an odd seed, each lane keeps to one in-order queue, uses no events, and repeats itself, which is what
 * the shortcuts for far nodes look for. */
#include "scenario.h"
#include "usm.h"

#include <poll.h>
#include <sched.h>

enum { SIZE = 400001, LANES = 2, STEPS = 400, VALUES = 4 }; /* few values, so that old ones often return */

/* Kernels take all from SHARED on, and the commands on pointers all up to SVM. */
enum area_kind { PLAIN, SHARED, HOST, DEVICE, SVM, OWN_BUFFER, BUFFER, AREAS };

enum { HABIT = 5, REPEATS = 5 };

static struct lane {
    struct area {
        uint8_t *address, *model;
        cl_mem buffer;
        bool is_visible; /* to the host, with no command */
    } areas[AREAS];
    unsigned device;        /* that has its device allocation */
    cl_command_queue queue; /* if it keeps to one */
    cl_event last;
} lanes[LANES];

static cl_command_queue queues[MOST_DEVICES][2];
static cl_kernel direct, indirect;
static cl_event gate;
static uint64_t state;
static unsigned step;

static const char source[] =
    "kernel void direct(global uchar *to, ulong t, global uchar *from, ulong f, uint size) {\n"
    "    for (uint i = 0; i < size; i++) to[t + i] = (to[t + i] + from[f + i] + 1) % 4;\n"
    "}\n"
    "kernel void indirect(ulong to, ulong t, ulong from, ulong f, uint size) {\n"
    "    for (uint i = 0; i < size; i++)\n"
    "        ((global uchar *)to)[t + i] = (((global uchar *)to)[t + i] + ((global uchar *)from)[f + i] + 1) "
    "% 4;\n"
    "}\n";

static size_t below(size_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static size_t any_size(void)
{
    static const size_t limits[] = {70, 9000, SIZE};
    return below(8) ? 1 + below(limits[below(COUNT(limits))]) : SIZE;
}

/* Often at an end, where the lanes meet. */
static size_t any_offset(size_t size)
{
    return below(2) ? below(SIZE - size + 1) : below(2) * (SIZE - size);
}

static void check(const struct lane *lane, enum area_kind kind, const uint8_t *bytes)
{
    const uint8_t *model = lane->areas[kind].model;
    if (memcmp(bytes, model, SIZE) == 0) return;
    size_t at = 0;
    while (bytes[at] == model[at]) at++;
    FAIL("step %u: byte %zu of area %d in lane %td is %d, not %d", step, at, kind, lane - lanes, bytes[at],
         model[at]);
}

static void check_visible(const struct lane *lane)
{
    for (enum area_kind kind = PLAIN; kind < AREAS; kind++)
        if (lane->areas[kind].is_visible) check(lane, kind, lane->areas[kind].address);
}

static void scribble(uint8_t *bytes, uint8_t *model, size_t size)
{
    for (size_t i = 0; i < size; i++) model[i] = (i / 3 + step) % VALUES;
    memcpy(bytes, model, size);
}

/* ---- Commands ---- */

struct job {
    struct lane *lane;
    cl_command_queue queue;
    struct area *to, *from;
    size_t to_offset, from_offset, size;
    cl_event event;
};

#define CHAINED(job)                                                          \
    (job)->lane->last != NULL, (job)->lane->last ? &(job)->lane->last : NULL, \
        (job)->lane->queue ? NULL : &(job)->event

static enum area_kind kind_of(const struct job *job, const struct area *area)
{
    return (enum area_kind)(area - job->lane->areas);
}

static void copy(struct job *job, cl_bool blocking)
{
    const struct area *to = job->to, *from = job->from;
    const size_t t = job->to_offset, f = job->from_offset, size = job->size;
    if (to->buffer && from->buffer)
        OK(clEnqueueCopyBuffer(job->queue, from->buffer, to->buffer, f, t, size, CHAINED(job)));
    else if (to->buffer)
        OK(clEnqueueWriteBuffer(job->queue, to->buffer, blocking, t, size, from->address + f, CHAINED(job)));
    else if (from->buffer)
        OK(clEnqueueReadBuffer(job->queue, from->buffer, blocking, f, size, to->address + t, CHAINED(job)));
    else
        OK(USM(clEnqueueMemcpy)(job->queue, blocking, to->address + t, from->address + f, size,
                                CHAINED(job)));
    memcpy(to->model + t, from->model + f, size);
    /* A write may return before it has run, unless the host would see that. */
    if (blocking && (!to->buffer || (to->is_visible && !from->buffer))) check_visible(job->lane);
}

static void fill(struct job *job)
{
    const uint8_t value = (uint8_t)below(VALUES);
    const struct area *to = job->to;
    if (to->buffer)
        OK(clEnqueueFillBuffer(job->queue, to->buffer, &value, 1, job->to_offset, job->size, CHAINED(job)));
    else
        OK(USM(clEnqueueMemFill)(job->queue, to->address + job->to_offset, &value, 1, job->size,
                                 CHAINED(job)));
    memset(to->model + job->to_offset, value, job->size);
}

static void set_area(const struct job *job, cl_kernel kernel, cl_uint index, const struct area *area)
{
    if (kernel == indirect)
        SET_ARG(kernel, index, cl_ulong, (uintptr_t)area->address);
    else if (area->buffer)
        SET_ARG(kernel, index, cl_mem, area->buffer);
    else if (kind_of(job, area) == SVM)
        OK(clSetKernelArgSVMPointer(kernel, index, area->address));
    else
        set_pointer(kernel, index, area->address);
}

static void mix(struct job *job)
{
    const bool is_usm = kind_of(job, job->to) <= DEVICE && kind_of(job, job->from) <= DEVICE;
    cl_kernel kernel = is_usm && below(2) ? indirect : direct;
    set_area(job, kernel, 0, job->to);
    SET_ARG(kernel, 1, cl_ulong, job->to_offset);
    set_area(job, kernel, 2, job->from);
    SET_ARG(kernel, 3, cl_ulong, job->from_offset);
    SET_ARG(kernel, 4, cl_uint, (cl_uint)job->size);
    OK(clEnqueueNDRangeKernel(job->queue, kernel, 1, NULL, XYZ(1, 1, 1), XYZ(1, 1, 1), CHAINED(job)));
    uint8_t *to = job->to->model + job->to_offset;
    for (size_t i = 0; i < job->size; i++)
        to[i] = (to[i] + job->from->model[job->from_offset + i] + 1) % VALUES;
}

static void follow(struct lane *lane, cl_event event)
{
    if (lane->last) OK(clReleaseEvent(lane->last));
    lane->last = event;
}

static void map(struct job *job)
{
    const cl_map_flags flags = CL_MAP_READ | (below(2) ? CL_MAP_WRITE : 0);
    uint8_t *model = job->to->model + job->to_offset;
    uint8_t *bytes = CHECKED(clEnqueueMapBuffer, job->queue, job->to->buffer, CL_TRUE, flags, job->to_offset,
                             job->size, CHAINED(job));
    follow(job->lane, job->event);
    assert_bytes(bytes, model, job->size);
    check_visible(job->lane);
    if (flags & CL_MAP_WRITE) scribble(bytes, model, job->size);
    OK(clEnqueueUnmapMemObject(job->queue, job->to->buffer, bytes, CHAINED(job)));
}

static void enqueue(struct lane *lane)
{
    const enum area_kind to = below(AREAS), from = (to + 1 + below(AREAS - 1)) % AREAS;
    const size_t size = any_size(), choice = below(8);
    const bool is_launch = choice < 4 && to != PLAIN && from != PLAIN,
               has_device = to == DEVICE || from == DEVICE;
    const size_t device = is_launch && has_device ? lane->device : below(cl.device_count);
    struct job job = {lane, lane->queue ? lane->queue : queues[device][below(2)], &lane->areas[to],
                      &lane->areas[from], .size = size};
    job.to_offset = any_offset(size);
    job.from_offset = any_offset(size);
    /* The host's side of a buffer's read or write must be memory that the host may touch. */
    const bool can_copy = (to < OWN_BUFFER) == (from < OWN_BUFFER) || to <= HOST || from <= HOST;
    if (is_launch)
        mix(&job);
    else if (choice == 5 && job.to->buffer && !gate)
        map(&job);
    else if (to != PLAIN && (choice == 4 || !can_copy))
        fill(&job);
    else
        copy(&job, !gate && below(lane->queue ? 2 : 6) == 0);
    if (below(2)) OK(clFlush(job.queue));
    follow(lane, job.event);
}

/* ---- The host ---- */

static void open_any_gate(void)
{
    if (gate) open_gate(gate);
    gate = NULL;
    for (cl_uint i = 0; i < 2 * cl.device_count; i++) OK(clFlush(queues[i / 2][i % 2]));
}

static void CL_CALLBACK note_end(cl_event event, cl_int status, void *has_ended)
{
    (void)event, (void)status;
    atomic_store((atomic_int *)has_ended, 1);
}

static void await_lane(struct lane *lane)
{
    atomic_int has_ended = 0;
    open_any_gate();
    switch (lane->last ? (int)below(4) : -1) {
    case -1:
        if (lane->queue) OK(clFinish(lane->queue));
        break;
    case 0: OK(clWaitForEvents(1, &lane->last)); break;
    case 1: OK(clFinish(EVENT_INFO(cl_command_queue, lane->last, CL_EVENT_COMMAND_QUEUE))); break;
    case 2:
        while (status_of(lane->last) > CL_COMPLETE) sched_yield();
        break;
    default:
        OK(clSetEventCallback(lane->last, CL_COMPLETE, note_end, &has_ended));
        while (!atomic_load(&has_ended)) sched_yield();
    }
    check_visible(lane);
    EXPECT(!lane->last || status_of(lane->last) == CL_COMPLETE);
    follow(lane, NULL);
}

static void work_on_host(struct lane *lane)
{
    await_lane(lane);
    for (struct area *area = lane->areas; area < lane->areas + AREAS; area++) {
        const size_t size = any_size(), offset = any_offset(size);
        if (area->is_visible && below(2)) scribble(area->address + offset, area->model + offset, size);
    }
}

static void close_gate(struct lane *lane)
{
    cl_event marker;
    if (gate || !lane->last) return;
    gate = new_gate();
    OK(clEnqueueMarkerWithWaitList(queues[below(cl.device_count)][below(2)], 2,
                                   (cl_event[]){gate, lane->last}, &marker));
    follow(lane, marker);
}

static void take_steps(unsigned count)
{
    uint64_t habit = state;
    for (const unsigned end = step + count; step < end; step++) {
        if (step % (HABIT * REPEATS) == 0) habit = state;
        if (step % HABIT == 0 && lanes->queue) state = habit;
        struct lane *lane = &lanes[below(LANES)];
        const size_t choice = below(20);
        if (choice < 3)
            work_on_host(lane);
        else if (choice == 3)
            close_gate(lane);
        else
            enqueue(lane);
    }
}

/* ---- Start and end ---- */

static void make_lane(unsigned index, uint8_t *shared, uint8_t *host, uint8_t *own, bool is_in_place)
{
    struct lane *lane = &lanes[index];
    struct area *areas = lane->areas;
    lane->device = index % cl.device_count;
    if (number % 2) lane->queue = cl.queues[lane->device];
    areas[PLAIN].address = host_zeros(SIZE);
    areas[SHARED].address = memset(shared, 0, SIZE);
    areas[HOST].address = memset(host, 0, SIZE);
    areas[DEVICE].address = device_usm(cl.devices[lane->device], SIZE);
    areas[SVM].address = keep(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, SIZE, 0), KIND_SVM);
    areas[OWN_BUFFER].address = own;
    areas[OWN_BUFFER].buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, SIZE, own);
    areas[BUFFER].buffer = buffer_with(own, SIZE);
    copy_now(areas[DEVICE].address, areas[PLAIN].address, SIZE);
    copy_now(areas[SVM].address, areas[PLAIN].address, SIZE);
    for (enum area_kind kind = PLAIN; kind < AREAS; kind++) {
        areas[kind].model = host_zeros(SIZE);
        areas[kind].is_visible = kind <= HOST || (kind == OWN_BUFFER && is_in_place);
    }
}

static void start(void)
{
    bool is_in_place = true;
    state = number;
    open_devices(MOST_DEVICES, 0, NULL);
    for (cl_uint i = 0; i < cl.device_count; i++) {
        queues[i][0] = cl.queues[i];
        queues[i][1] =
            NEW(clCreateCommandQueue, cl.context, cl.devices[i], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        /* Yonder claims this only of a driver that works in place. */
        is_in_place &= INFO(cl_ulong, clGetDeviceInfo, cl.devices[i],
                            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL) != 0;
    }
    cl_program program = built(source, NULL);
    direct = NEW(clCreateKernel, program, "direct");
    indirect = NEW(clCreateKernel, program, "indirect");
    allow_indirect_access(indirect);
    const size_t all = (size_t)LANES * SIZE;
    uint8_t *shared = shared_usm(all), *host = host_usm(all), *own = host_zeros(all);
    for (size_t i = 0; i < LANES; i++)
        make_lane((unsigned)i, shared + i * SIZE, host + i * SIZE, own + i * SIZE, is_in_place);
}

static void finish(void)
{
    uint8_t *bytes = host_zeros(SIZE);
    for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
        await_lane(lane);
        for (enum area_kind kind = SHARED; kind < AREAS; kind++) {
            const struct area *area = &lane->areas[kind];
            if (!area->buffer) copy_now(bytes, area->address, SIZE);
            check(lane, kind, area->buffer ? contents(area->buffer) : bytes);
        }
    }
    rig_close();
}

SCENARIO(random_pointers)
{
    start();
    take_steps(STEPS);
    finish();
}

/* Three times it waits for the test, with commands under way. */
SCENARIO(random_pointers_with_pauses)
{
    start();
    for (int round = 0; round < 3; round++) {
        take_steps(STEPS / 5);
        open_any_gate();
        printf("round %d\n", round);
        await_test();
    }
    take_steps(STEPS / 5);
    finish();
}

SCENARIO(random_pointers_until_told)
{
    start();
    do {
        take_steps(HABIT * REPEATS);
        say_ready();
    } while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0);
    finish();
}
