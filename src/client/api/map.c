#include "client/api/map.h"

#include "client/memory/checks.h"
#include "client/memory/unmap.h"
#include "client/predict/early.h"
#include "client/predict/read_ahead.h"

cl_int enqueue_map(void **address, cl_command_queue queue, cl_command_type type, const struct place *place,
                   cl_map_flags flags, bool blocking, struct events events)
{
    bool invalidates = flags & CL_MAP_WRITE_INVALIDATE_REGION, writes = invalidates || flags & CL_MAP_WRITE;
    if (flags & ~(cl_map_flags)(invalidates ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ | CL_MAP_WRITE) ||
        place_size(place) == 0)
        return CL_INVALID_VALUE;
    TRY(memory_check_host_access(place->memory, (flags & CL_MAP_READ ? READS : 0) | (writes ? WRITES : 0)));
    if (writes && !memory_is_allocation(place->memory) && place_is_mapped_for_writing(place))
        return CL_INVALID_OPERATION;
    cl_int status;
    if (type == CL_COMMAND_MAP_BUFFER && early_map(address, queue, place, flags, blocking, events, &status))
        return status;
    return map_enqueue(address, queue, type, place, flags, blocking ? read_ahead_await : NULL, events);
}

static cl_int map_buffer(void **made, cl_command_queue queue, cl_mem buffer, bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, struct events events)
{
    struct place place;
    TRY(buffer_place(&place, queue, buffer, offset, size));
    return enqueue_map(made, queue, CL_COMMAND_MAP_BUFFER, &place, flags, blocking, events);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
                         cl_event *event, cl_int *status)
{
    struct events events = {wait_count, waits, event};
    RETURN_MADE(void *, status, map_buffer(&made, queue, buffer, blocking, flags, offset, size, events));
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *address, cl_uint wait_count,
                               const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(queue_check(queue));
    TRY(object_check(memory, KIND_MEMORY));
    if (memory->type == CL_MEM_OBJECT_PIPE) return CL_INVALID_MEM_OBJECT;
    if (memory->object.context != queue->object.context) return CL_INVALID_CONTEXT;
    return unmap_enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, memory, address,
                         (struct events){wait_count, waits, event});
}
