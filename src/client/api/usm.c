/* cl_intel_unified_shared_memory, but for its calls on kernels. */
#include "client/api/pointer_commands.h"
#include "client/api/svm.h"
#include "client/core/answer.h"
#include "client/program/reach.h"

#define PLACEMENT_HINTS \
    (CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL)

/* Drivers take far more than the largest type's, which is all that the extension asks for. */
enum { LARGEST_ALIGNMENT = 1 << 30 };

/* ---- Allocating ---- */

static cl_int take_properties(struct pointer_request *request, const cl_mem_properties_intel *properties)
{
    if (!properties || !properties[0]) return CL_SUCCESS;
    const cl_mem_flags flags = request->flags = properties[1];
    const cl_mem_flags known =
        CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (request->kind == ALLOCATION_SHARED ? PLACEMENT_HINTS : 0);
    const bool is_valid = properties[0] == CL_MEM_ALLOC_FLAGS_INTEL && !properties[2] && !(flags & ~known) &&
                          (flags & PLACEMENT_HINTS) != PLACEMENT_HINTS;
    return is_valid ? CL_SUCCESS : CL_INVALID_PROPERTY;
}

static cl_int check_size(cl_context context, const struct pointer_request *request)
{
    for (cl_uint i = 0; i < context->device_count; i++) {
        cl_device_id device = context->devices[i];
        const bool counts =
            request->device ? device == request->device : pointer_kind_suits(request->kind, device);
        if (counts && request->size > device->largest_allocation) return CL_INVALID_BUFFER_SIZE;
    }
    return request->size ? CL_SUCCESS : CL_INVALID_BUFFER_SIZE;
}

static cl_int allocate(void **made, cl_context context, struct pointer_request request,
                       const cl_mem_properties_intel *properties)
{
    TRY(object_check(context, KIND_CONTEXT));
    if ((request.device || request.kind == ALLOCATION_DEVICE) && !context_unit_of(context, request.device))
        return CL_INVALID_DEVICE;
    if (request.device && !pointer_kind_suits(request.kind, request.device)) return CL_INVALID_OPERATION;
    TRY(svm_check_kind(context, request.kind));
    if (request.alignment & (request.alignment - 1) || request.alignment > LARGEST_ALIGNMENT)
        return CL_INVALID_VALUE;
    TRY(take_properties(&request, properties));
    TRY(check_size(context, &request));
    const cl_int status = pointer_allocate(made, context, &request);
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE ? CL_OUT_OF_RESOURCES : status;
}

void *clHostMemAllocINTEL(cl_context context, const cl_mem_properties_intel *properties, size_t size,
                          cl_uint alignment, cl_int *status)
{
    const struct pointer_request request = {ALLOCATION_HOST, .size = size, alignment};
    RETURN_MADE(void *, status, allocate(&made, context, request, properties));
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *status)
{
    const struct pointer_request request = {ALLOCATION_DEVICE, device, .size = size, alignment};
    RETURN_MADE(void *, status, allocate(&made, context, request, properties));
}

void *clSharedMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *status)
{
    const struct pointer_request request = {ALLOCATION_SHARED, device, .size = size, alignment};
    RETURN_MADE(void *, status, allocate(&made, context, request, properties));
}

/* ---- Freeing, and queries ---- */

static cl_mem find_usm(cl_context context, const void *address)
{
    cl_mem allocation = pointer_find(context, address);
    return pointer_kind(allocation) == ALLOCATION_SVM ? NULL : allocation;
}

/* Another thread may free it meanwhile. */
static cl_int await_users(cl_context context, const void *address)
{
    cl_mem allocation = find_usm(context, address);
    if (!allocation || allocation->host_pointer != address) return CL_SUCCESS;
    reach_await_users(object_hold(allocation));
    object_drop(allocation);
    return result_handlers.await(context);
}

static cl_int free_usm(cl_context context, const void *address, bool blocking)
{
    LOCKED;
    TRY(object_check(context, KIND_CONTEXT));
    if (!address) return CL_SUCCESS;
    const cl_int status = blocking ? await_users(context, address) : CL_SUCCESS;
    cl_mem allocation = find_usm(context, address);
    if (!allocation || allocation->host_pointer != address) return CL_INVALID_VALUE;
    pointer_forget(allocation);
    object_drop(allocation);
    return status;
}

cl_int clMemFreeINTEL(cl_context context, void *address)
{
    TIMED;
    return free_usm(context, address, false);
}

cl_int clMemBlockingFreeINTEL(cl_context context, void *address)
{
    TIMED;
    return free_usm(context, address, true);
}

static cl_unified_shared_memory_type_intel type_of(cl_mem allocation)
{
    switch (pointer_kind(allocation)) {
    case ALLOCATION_HOST: return CL_MEM_TYPE_HOST_INTEL;
    case ALLOCATION_DEVICE: return CL_MEM_TYPE_DEVICE_INTEL;
    case ALLOCATION_SHARED: return CL_MEM_TYPE_SHARED_INTEL;
    default: return CL_MEM_TYPE_UNKNOWN_INTEL;
    }
}

cl_int clGetMemAllocInfoINTEL(cl_context context, const void *address, cl_mem_info_intel name, size_t size,
                              void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(context, KIND_CONTEXT));
    cl_mem allocation = find_usm(context, address);
    switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL: return ANSWER(cl_unified_shared_memory_type_intel, type_of(allocation));
    case CL_MEM_ALLOC_BASE_PTR_INTEL: return ANSWER(void *, allocation ? allocation->host_pointer : NULL);
    case CL_MEM_ALLOC_SIZE_INTEL: return ANSWER(size_t, allocation ? allocation->size : 0);
    case CL_MEM_ALLOC_DEVICE_INTEL:
        return ANSWER(cl_device_id, allocation ? placement_of(allocation)->device : NULL);
    case CL_MEM_ALLOC_FLAGS_INTEL:
        return ANSWER(cl_mem_alloc_flags_intel, allocation ? allocation->flags : 0);
    default: return CL_INVALID_VALUE;
    }
}

/* ---- Commands ---- */

static cl_int check_queue(cl_command_queue queue)
{
    TRY(queue_check(queue));
    return pointer_kind_suits(ALLOCATION_DEVICE, queue->device) ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *target, const void *source,
                            size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    return enqueue_pointer_copy(queue, CL_COMMAND_MEMCPY_INTEL, target, source, size, blocking,
                                (struct events){wait_count, waits, event});
}

cl_int clEnqueueMemFillINTEL(cl_command_queue queue, void *address, const void *pattern, size_t pattern_size,
                             size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    return enqueue_pointer_fill(queue, CL_COMMAND_MEMFILL_INTEL, address, size,
                                (struct blob){pattern, pattern_size},
                                (struct events){wait_count, waits, event});
}

cl_int clEnqueueMemsetINTEL(cl_command_queue queue, void *address, cl_int value, size_t size,
                            cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    TIMED;
    return clEnqueueMemFillINTEL(queue, address, &(uint8_t){(uint8_t)value}, 1, size, wait_count, waits,
                                 event);
}

/* These two are only hints. */

cl_int clEnqueueMigrateMemINTEL(cl_command_queue queue, const void *address, size_t size,
                                cl_mem_migration_flags flags, cl_uint wait_count, const cl_event *waits,
                                cl_event *event)
{
    (void)size;
    LOCKED;
    TRY(check_queue(queue));
    if (!address || flags & ~(cl_ulong)(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
        return CL_INVALID_VALUE;
    return enqueue_nothing(queue, CL_COMMAND_MIGRATEMEM_INTEL, false,
                           (struct events){wait_count, waits, event});
}

cl_int clEnqueueMemAdviseINTEL(cl_command_queue queue, const void *address, size_t size,
                               cl_mem_advice_intel advice, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    (void)size, (void)advice;
    LOCKED;
    TRY(check_queue(queue));
    if (!address) return CL_INVALID_VALUE;
    return enqueue_nothing(queue, CL_COMMAND_MEMADVISE_INTEL, false,
                           (struct events){wait_count, waits, event});
}
