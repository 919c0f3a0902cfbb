#include "client/memory/checks.h"

#include "client/memory/trials.h"

static bool several(cl_mem_flags bits)
{
    return bits & (bits - 1);
}

cl_int memory_check_flags(cl_mem_flags flags)
{
    bool valid = !several(flags & DEVICE_ACCESS_FLAGS) && !several(flags & HOST_ACCESS_FLAGS) &&
                 !(flags & CL_MEM_USE_HOST_PTR && several(flags & HOST_POINTER_FLAGS));
    return valid ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int memory_check_host_pointer(cl_mem_flags flags, const void *host_pointer)
{
    return !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == !host_pointer ? CL_SUCCESS
                                                                                    : CL_INVALID_HOST_PTR;
}

cl_int memory_inherit_flags(cl_mem parent, cl_mem_flags *flags)
{
    cl_mem_flags device = *flags & DEVICE_ACCESS_FLAGS, parent_device = parent->flags & DEVICE_ACCESS_FLAGS;
    cl_mem_flags host = *flags & HOST_ACCESS_FLAGS, parent_host = parent->flags & HOST_ACCESS_FLAGS;
    TRY(memory_check_flags(*flags));
    if (*flags & HOST_POINTER_FLAGS) return CL_INVALID_VALUE;
    if (device && device != parent_device && parent_device & ~(cl_mem_flags)CL_MEM_READ_WRITE)
        return CL_INVALID_VALUE;
    if (host && host != parent_host && parent_host && host != CL_MEM_HOST_NO_ACCESS) return CL_INVALID_VALUE;
    *flags |= (device ? 0 : parent_device) | (host ? 0 : parent_host) | (parent->flags & HOST_POINTER_FLAGS);
    return CL_SUCCESS;
}

cl_int memory_check_properties(const cl_mem_properties *properties)
{
    return properties && properties[0] ? CL_INVALID_PROPERTY : CL_SUCCESS;
}

cl_int memory_check_host_access(cl_mem memory, unsigned mode)
{
    cl_mem_flags barring = CL_MEM_HOST_NO_ACCESS | (mode & READS ? CL_MEM_HOST_WRITE_ONLY : 0) |
                           (mode & WRITES ? CL_MEM_HOST_READ_ONLY : 0);
    return memory->flags & barring ? CL_INVALID_OPERATION : CL_SUCCESS;
}

static cl_int check_for_queue(cl_command_queue queue, cl_mem memory, bool image)
{
    TRY(queue_check(queue));
    TRY(object_check(memory, KIND_MEMORY));
    if (memory->object.context != queue->object.context) return CL_INVALID_CONTEXT;
    return (image ? memory_is_image(memory) : memory->type == CL_MEM_OBJECT_BUFFER) ? CL_SUCCESS
                                                                                    : CL_INVALID_MEM_OBJECT;
}

cl_int memory_check_buffer(cl_command_queue queue, cl_mem buffer)
{
    TRY(check_for_queue(queue, buffer, false));
    return trial_of_offset(queue, memory_origin(buffer));
}

cl_int memory_check_image(cl_command_queue queue, cl_mem image)
{
    TRY(check_for_queue(queue, image, true));
    return device_number(queue->device, CL_DEVICE_IMAGE_SUPPORT) ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int buffer_place(struct place *place, cl_command_queue queue, cl_mem buffer, size_t offset, size_t size)
{
    TRY(memory_check_buffer(queue, buffer));
    *place = place_linear(buffer, offset, size);
    return size <= buffer->size && offset <= buffer->size - size ? CL_SUCCESS : CL_INVALID_VALUE;
}
