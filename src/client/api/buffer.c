/* Making buffers, sub-buffers and pipes. */
#include "client/core/answer.h"
#include "client/memory/allocation.h"
#include "client/memory/checks.h"
#include "client/memory/pointers.h"
#include "client/memory/tracking/twin.h"
#include "client/memory/trials.h"

/* A buffer on an allocation is a view of it. */
static cl_int create_alias(cl_mem *made, cl_mem allocation, cl_mem_flags flags, size_t size, void *address)
{
    if (!pointer_is_within(allocation, address, size)) return CL_INVALID_BUFFER_SIZE;
    if (!placement_allow_maps(placement_of(allocation))) return CL_INVALID_HOST_PTR;
    *made =
        memory_new_view(allocation, CL_MEM_OBJECT_BUFFER, flags, pointer_offset(allocation, address), size);
    return CL_SUCCESS;
}

static cl_int create_buffer(cl_mem *made, cl_context context, const cl_mem_properties *properties,
                            cl_mem_flags flags, size_t size, void *host_pointer)
{
    TRY(object_check(context, KIND_CONTEXT));
    TRY(memory_check_properties(properties));
    TRY(memory_check_flags(flags));
    if (size == 0) return CL_INVALID_BUFFER_SIZE;
    TRY(trial_of_buffer(context, flags, size));
    TRY(memory_check_host_pointer(flags, host_pointer));
    if (!flags) flags = CL_MEM_READ_WRITE;
    cl_mem allocation = flags & CL_MEM_USE_HOST_PTR ? pointer_find(context, host_pointer) : NULL;
    if (allocation) TRY(create_alias(made, allocation, flags, size, host_pointer));
    cl_mem buffer = allocation ? *made : (*made = memory_new(context, CL_MEM_OBJECT_BUFFER, flags, size));
    if (!buffer) return CL_OUT_OF_HOST_MEMORY;
    buffer->has_properties = properties != NULL;
    if (allocation) return memory_finish(buffer, CL_SUCCESS);
    if (flags & CL_MEM_USE_HOST_PTR && tracked_suits(context)) buffer->keeping = KEPT_TRACKED;
    cl_int status = allocation_start(buffer);
    return memory_finish(buffer, status ? status : allocation_take_host_data(buffer, host_pointer));
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_pointer, cl_int *status)
{
    RETURN_MADE(cl_mem, status, create_buffer(&made, context, properties, flags, size, host_pointer));
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_pointer, cl_int *status)
{
    TIMED;
    return clCreateBufferWithProperties(context, NULL, flags, size, host_pointer, status);
}

static cl_int create_sub_buffer(cl_mem *made, cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const cl_buffer_region *region)
{
    TRY(object_check(parent, KIND_MEMORY));
    if (parent->type != CL_MEM_OBJECT_BUFFER || memory_root(parent) != parent) return CL_INVALID_MEM_OBJECT;
    TRY(memory_inherit_flags(parent, &flags));
    if (type != CL_BUFFER_CREATE_TYPE_REGION || !region) return CL_INVALID_VALUE;
    if (region->size == 0) return CL_INVALID_BUFFER_SIZE;
    if (region->size > parent->size || region->origin > parent->size - region->size) return CL_INVALID_VALUE;
    TRY(trial_of_sub_buffer(parent->object.context, flags, region->origin));
    *made = memory_new_view(parent, CL_MEM_OBJECT_BUFFER, flags, region->origin, region->size);
    return *made ? memory_finish(*made, CL_SUCCESS) : CL_OUT_OF_HOST_MEMORY;
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                         cl_int *status)
{
    RETURN_MADE(cl_mem, status, create_sub_buffer(&made, parent, flags, type, region));
}

static cl_int create_pipe(cl_mem *made, cl_context context, cl_mem_flags flags, cl_uint packet_size,
                          cl_uint packets, const cl_pipe_properties *properties)
{
    const cl_mem_flags usual = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
    TRY(object_check(context, KIND_CONTEXT));
    if (!context_device_with(context, CL_DEVICE_PIPE_MAX_PACKET_SIZE)) return CL_INVALID_OPERATION;
    if (properties) return CL_INVALID_VALUE;
    if (!packet_size || !packets) return CL_INVALID_PIPE_SIZE;
    TRY(trial_of_pipe(context, flags, packet_size));
    cl_mem pipe = *made =
        memory_new(context, CL_MEM_OBJECT_PIPE, flags ? flags : usual, (size_t)packet_size * packets);
    if (!pipe) return CL_OUT_OF_HOST_MEMORY;
    pipe->keeping = KEPT_ONCE;
    pipe->element_size = packet_size;
    pipe->extent.at[0] = packets;
    /* Among several units, its first use decides where it lives. */
    return memory_finish(pipe, allocation_start(pipe));
}

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                    const cl_pipe_properties *properties, cl_int *status)
{
    RETURN_MADE(cl_mem, status, create_pipe(&made, context, flags, packet_size, packets, properties));
}

cl_int clGetPipeInfo(cl_mem pipe, cl_pipe_info name, size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(pipe, KIND_MEMORY));

    if (pipe->type != CL_MEM_OBJECT_PIPE) return CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_PIPE_PACKET_SIZE: return ANSWER(cl_uint, (cl_uint)pipe->element_size);
    case CL_PIPE_MAX_PACKETS: return ANSWER(cl_uint, (cl_uint)pipe->extent.at[0]);
    case CL_PIPE_PROPERTIES: return answer(query, NULL, 0);
    default: return CL_INVALID_VALUE;
    }
}
