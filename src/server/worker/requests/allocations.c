/* Requests about memory that is known by its address: SVM, USM, and buffers that follow the host's memory. */
#include "server/worker/objects/devices.h"
#include "server/worker/objects/mapped.h"
#include "server/worker/objects/memory.h"
#include "server/worker/objects/twins.h"
#include "server/worker/objects/usage.h"
#include "server/worker/requests/serve.h"

#include <sys/param.h>

enum { LARGEST_ALIGNMENT = 1 << 30 };

/* ---- By the driver ---- */

/* We store the host's changes while kernels run, which a shared allocation may not allow. */
static bool can_share(const struct device *device)
{
    cl_ulong capabilities = 0;
    clGetDeviceInfo(device->object.device, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                    sizeof capabilities, &capabilities, NULL);
    return capabilities & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
}

static void *allocate_usm(cl_context context, const struct device *device,
                          const struct wire_make_allocation *asked, size_t size, cl_uint alignment)
{
    const struct usm *usm = &device->usm;
    cl_device_id handle = device->object.device;
    const cl_mem_properties_intel hints[] = {CL_MEM_ALLOC_FLAGS_INTEL, asked->flags, 0};
    if (asked->kind == ALLOCATION_DEVICE)
        return usm->allocate_device(context, handle, asked->flags ? hints : NULL, size, alignment, NULL);
    /* Without the hints: comparing would be slow in memory that is write-combined. */
    if (asked->kind == ALLOCATION_SHARED && can_share(device))
        return usm->allocate_shared(context, handle, NULL, size, alignment, NULL);
    return usm->allocate_host(context, NULL, size, alignment, NULL);
}

/* The client maps whole pages at the same address, and drivers need not align that far themselves. */
static cl_int allocate(struct memory *memory, const struct device *device,
                       const struct wire_make_allocation *asked)
{
    struct object *object = &memory->object;
    cl_context context = object->parent->context;
    const size_t alignment = MAX(asked->alignment, SVM_PAGE);
    if (asked->kind == ALLOCATION_SVM) {
        object->handle = clSVMAlloc(context, asked->flags, asked->size + alignment, 0);
    } else {
        object->handle = allocate_usm(context, device, asked, asked->size, (cl_uint)alignment);
        if ((uintptr_t)object->handle % alignment) device->usm.free(context, object->handle);
        if (!object->handle || (uintptr_t)object->handle % alignment)
            object->handle = allocate_usm(context, device, asked, asked->size + alignment, 0);
    }
    if (!object->handle) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    memory->address = (uint8_t *)object->handle + -(uintptr_t)object->handle % alignment;
    return CL_SUCCESS;
}

static cl_int make_by_driver(struct memory *memory, const struct wire_make_allocation *asked)
{
    cl_int status = CL_INVALID_OPERATION;
    struct device *device = object_find(asked->device, KIND_DEVICE, &status);
    const bool is_svm = asked->kind == ALLOCATION_SVM;
    if (!device || asked->kind == ALLOCATION_BUFFER ||
        !(is_svm ? device_at_least(device, 2, 0) : device->usm.free && device_root(device)->usm.free))
        return status;
    if (asked->size > SIZE_MAX / 2 || asked->alignment > LARGEST_ALIGNMENT ||
        asked->alignment & (asked->alignment - 1))
        return CL_INVALID_VALUE;
    if (!is_svm) memory->usm = &device_root(device)->usm;
    memory->size = asked->size;
    return DRIVER_ALLOCATING(allocate(memory, device, asked));
}

/* ---- Requests ---- */

static cl_int make_in_place(struct memory *memory, const struct wire_make_allocation *asked)
{
    const cl_mem_flags flags =
        asked->kind == ALLOCATION_BUFFER ? memory_device_flags(asked->flags) : CL_MEM_READ_WRITE;
    TRY(mapped_reserve(memory, asked->size, asked->address));
    const cl_int status =
        DRIVER_ALLOCATING(mapped_make_buffer(memory, memory->object.parent->context, flags));
    if (status) mapped_free(memory);
    return status;
}

cl_int serve_make_allocation(const struct wire_make_allocation *asked, struct request *request)
{
    struct memory *memory = memory_add(asked->id, asked->in_place ? KIND_BUFFER : KIND_SVM, sizeof *memory,
                                       asked->context, KIND_CONTEXT);
    cl_int *error = &memory->object.error;
    memory->awaits_twin = asked->kind == ALLOCATION_HOST || asked->kind == ALLOCATION_SHARED ||
                          asked->kind == ALLOCATION_BUFFER;
    if (!*error) *error = asked->in_place ? make_in_place(memory, asked) : make_by_driver(memory, asked);
    TRY(usage_charge(memory, asked->size));
    /* As its twin will be. Only now, since that makes it take room. */
    if (memory->awaits_twin && !asked->in_place) memset(memory->address, 0, asked->size);
    WIRE_PUT(&request->answer, value, BLOB_OF(memory->address));
    return CL_SUCCESS;
}

cl_int serve_make_alias(const struct wire_make_alias *asked, struct request *request)
{
    (void)request;
    struct memory *alias =
        memory_add(asked->id, KIND_BUFFER, sizeof *alias, asked->allocation, KIND_BUFFER | KIND_SVM);
    struct object *object = &alias->object;
    TRY(object->error);
    const struct memory *allocation = (const struct memory *)object->parent;
    if (!allocation->address || object->parent->parent->kind != KIND_CONTEXT ||
        asked->size > allocation->size || asked->origin > allocation->size - asked->size)
        return object->error = CL_INVALID_MEM_OBJECT;
    alias->size = asked->size;
    object->memory = DRIVER(clCreateBuffer(object->parent->parent->context,
                                           memory_device_flags(asked->flags) | CL_MEM_USE_HOST_PTR,
                                           asked->size, allocation->address + asked->origin, &object->error));
    return object->error;
}

cl_int serve_make_twin(const struct wire_make_twin *asked, struct request *request)
{
    (void)request;
    return twin_make(asked->id, asked->allocation);
}

cl_int serve_agree(const struct wire_agree *asked, struct request *request)
{
    (void)request;
    return twins_agree(asked);
}
