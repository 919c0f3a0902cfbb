/* Commands. Each uses its host memory when it is enqueued, and again when it ends. */
#include "worker/fake_driver.h"

#include "base/containers.h"

#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event
#define ENQUEUE(host, size) enqueue(queue, (struct blob){host, size}, wait_count, waits, event)

enum { MOST_CALLBACKS = 4 };

struct event {
    struct thing thing;
    cl_int state;
    struct blob host;
    void (*callbacks[MOST_CALLBACKS])(cl_event, cl_int, void *);
    void *callback_data[MOST_CALLBACKS];
    unsigned callback_count;
    struct event *prev, *next;
};

static struct event *running;

static struct event *event_of(cl_event handle)
{
    return CONTAINER_OF(thing_of(handle, EVENT), struct event, thing);
}

static cl_int enqueue(cl_command_queue queue, struct blob host, EVENTS)
{
    thing_of(queue, QUEUE);
    things_check(waits, wait_count, EVENT);
    touch(host.data, host.size);
    struct event *made = driver_fails() ? NULL : malloc(sizeof *made);
    if (!made) return CL_OUT_OF_RESOURCES;
    *made = (struct event){{EVENT, event ? 2 : 1}, CL_RUNNING, host};
    DL_APPEND(running, made);
    if (event) *event = (cl_event)made;
    return CL_SUCCESS;
}

bool driver_work(void)
{
    bool any = running != NULL;
    while (running) {
        struct event *event = running;
        DL_DELETE(running, event);
        touch(event->host.data, event->host.size);
        event->state = driver_fails() ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
        for (unsigned i = 0; i < event->callback_count; i++)
            event->callbacks[i]((cl_event)event, event->state, event->callback_data[i]);
        clReleaseEvent((cl_event)event);
    }
    return any;
}

cl_int clFlush(cl_command_queue queue)
{
    thing_of(queue, QUEUE);
    return CL_SUCCESS;
}

/* ---- Events ---- */

cl_int clRetainEvent(cl_event event)
{
    thing_of(event, EVENT)->references++;
    return CL_SUCCESS;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, INFO_PARAMETERS)
{
    *(cl_int *)out = event_of(event)->state;
    return CL_SUCCESS;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, INFO_PARAMETERS)
{
    return event ? INFO_OF(cl_ulong, event_of(event)->host.size) : CL_INVALID_EVENT;
}

/* The executor must never block here. */
cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++) REQUIRE(event_of(events[i])->state == CL_COMPLETE);
    return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event handle, cl_int state, void (*callback)(cl_event, cl_int, void *),
                          void *data)
{
    struct event *event = event_of(handle);
    REQUIRE(event->callback_count < MOST_CALLBACKS);
    event->callback_data[event->callback_count] = data;
    event->callbacks[event->callback_count++] = callback;
    if (event->state <= CL_COMPLETE) callback(handle, event->state, data);
    return CL_SUCCESS;
}

/* ---- Memory ---- */

/* The packed bytes of a box, or 0 if the object cannot hold them. */
static size_t size_in(cl_mem memory, size_t offset, const size_t extent[3])
{
    const struct thing *thing = thing_of(memory, MEMORY);
    size_t size = thing->element_size ? thing->element_size : 1;
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(size, extent[i], &size)) return 0;
    return offset <= thing->number && size <= thing->number - offset ? size : 0;
}

#define LINEAR(size) ((const size_t[]){size, 1, 1})

static cl_int transfer(cl_command_queue queue, size_t size, const void *host, EVENTS)
{
    return size ? ENQUEUE(host, host ? size : 0) : CL_INVALID_VALUE;
}

#define TRANSFER(memory, offset, extent, host) \
    transfer(queue, size_in(memory, offset, extent), host, wait_count, waits, event)

#define HOST_TRANSFERS(verb, host_type)                                                                    \
    cl_int clEnqueue##verb##Buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, \
                                   size_t size, host_type host, EVENTS)                                    \
    {                                                                                                      \
        return TRANSFER(buffer, offset, LINEAR(size), host);                                               \
    }                                                                                                      \
    cl_int clEnqueue##verb##BufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,            \
                                       const size_t *origin, const size_t *host_origin,                    \
                                       const size_t *extent, size_t row, size_t slice, size_t host_row,    \
                                       size_t host_slice, host_type host, EVENTS)                          \
    {                                                                                                      \
        return TRANSFER(buffer, origin[0], extent, host);                                                  \
    }                                                                                                      \
    cl_int clEnqueue##verb##Image(cl_command_queue queue, cl_mem image, cl_bool blocking,                  \
                                  const size_t *origin, const size_t *extent, size_t row, size_t slice,    \
                                  host_type host, EVENTS)                                                  \
    {                                                                                                      \
        return TRANSFER(image, origin[0], extent, host);                                                   \
    }
HOST_TRANSFERS(Read, void *)
HOST_TRANSFERS(Write, const void *)

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *extent, EVENTS)
{
    return size_in(from, *from_origin, extent) ? TRANSFER(to, *to_origin, extent, NULL) : CL_INVALID_VALUE;
}

#define COPY(from_origin, to_origin, extent) \
    clEnqueueCopyImage(queue, from, to, from_origin, to_origin, extent, wait_count, waits, event)

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, EVENTS)
{
    return COPY(&from_offset, &to_offset, LINEAR(size));
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *extent, size_t from_row,
                               size_t from_slice, size_t to_row, size_t to_slice, EVENTS)
{
    return COPY(from_origin, to_origin, extent);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin,
                                  const size_t *extent, size_t offset, EVENTS)
{
    return COPY(origin, &offset, extent);
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
                                  const size_t *origin, const size_t *extent, EVENTS)
{
    return COPY(&offset, origin, extent);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, EVENTS)
{
    touch(pattern, pattern_size);
    return TRANSFER(buffer, offset, LINEAR(size), NULL);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *extent, EVENTS)
{
    touch(colour, sizeof(cl_float4));
    return TRANSFER(image, *origin, extent, NULL);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, EVENTS, cl_int *status)
{
    cl_int result = TRANSFER(buffer, offset, LINEAR(size), NULL);
    if (status) *status = result;
    return result ? NULL : malloc(size);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapping, EVENTS)
{
    free(mapping);
    return TRANSFER(buffer, 0, LINEAR(1), NULL);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, EVENTS)
{
    things_check(objects, count, MEMORY);
    return ENQUEUE(NULL, 0);
}

/* It is for the client to keep an SVM allocation until its commands have ended. */
cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                           size_t size, EVENTS)
{
    touch(pattern, pattern_size);
    touch(to, size);
    return ENQUEUE(NULL, 0);
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size,
                          EVENTS)
{
    return clEnqueueSVMMemFill(queue, to, from, size, size, wait_count, waits, event);
}

/* ---- Others ---- */

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local, EVENTS)
{
    const size_t *const arrays[] = {offset, global, local};
    thing_of(kernel, KERNEL);
    for (size_t i = 0; i < COUNT(arrays); i++) touch(arrays[i], arrays[i] ? dimensions * sizeof(size_t) : 0);
    return ENQUEUE(NULL, 0);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENTS)
{
    return ENQUEUE(NULL, 0);
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint wait_count, const cl_event *waits)
{
    return clEnqueueMarkerWithWaitList(queue, wait_count, waits, NULL);
}
