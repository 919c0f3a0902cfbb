#include "server/worker/operations.h"

#include "server/worker/devices.h"
#include "server/worker/kernels.h"

#define EVENTS(how) (how)->wait_count, (how)->wait_count ? (how)->waits : NULL, (how)->event

enum { LARGEST_PATTERN = 128 };

static cl_int next_box(struct cursor *in, struct vec3 extent, struct box *box)
{
    cl_int status = CL_INVALID_VALUE;
    struct wire_place place;
    if (!wire_get_place(in, &place)) return status;
    struct memory *memory = object_find(place.memory, KIND_BUFFER | KIND_IMAGE | KIND_SVM, &status);
    if (!memory) return status ? status : CL_INVALID_MEM_OBJECT;
    *box =
        (struct box){memory, place.origin, extent, place.row_pitch, place.slice_pitch, memory->element_size};
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(box->size, extent.at[i], &box->size) || box->size == 0)
            return CL_INVALID_VALUE;
    if (memory->object.kind != KIND_SVM) return CL_SUCCESS; /* the driver checks the others */
    bool inside =
        box_is_linear(box) && box->size <= memory->size && box_offset(box) <= memory->size - box->size;
    return inside ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int box_of_transfer(struct cursor *in, struct box *box)
{
    struct wire_read read;
    struct wire_write write;
    if (wire_get_read(in, &read)) return next_box(in, read.extent, box);
    return wire_get_write(in, &write) ? next_box(in, write.extent, box) : CL_INVALID_VALUE;
}

static uint8_t *svm_address(const struct box *box)
{
    return box->memory->address + box_offset(box);
}

static const size_t corner[3];

cl_int enqueue_read(const struct enqueue *how, const struct box *box, void *to)
{
    const struct object *from = &box->memory->object;
    if (from->kind == KIND_SVM)
        return clEnqueueSVMMemcpy(how->queue, CL_FALSE, to, svm_address(box), box->size, EVENTS(how));
    if (from->kind == KIND_IMAGE)
        return clEnqueueReadImage(how->queue, from->memory, CL_FALSE, box->origin.at, box->extent.at, 0, 0,
                                  to, EVENTS(how));
    if (box_is_linear(box))
        return clEnqueueReadBuffer(how->queue, from->memory, CL_FALSE, box_offset(box), box->size, to,
                                   EVENTS(how));
    return clEnqueueReadBufferRect(how->queue, from->memory, CL_FALSE, box->origin.at, corner, box->extent.at,
                                   box->row_pitch, box->slice_pitch, 0, 0, to, EVENTS(how));
}

cl_int enqueue_write(const struct enqueue *how, const struct box *box, const void *from)
{
    const struct object *to = &box->memory->object;
    if (to->kind == KIND_SVM)
        return clEnqueueSVMMemcpy(how->queue, CL_FALSE, svm_address(box), from, box->size, EVENTS(how));
    if (to->kind == KIND_IMAGE)
        return clEnqueueWriteImage(how->queue, to->memory, CL_FALSE, box->origin.at, box->extent.at, 0, 0,
                                   from, EVENTS(how));
    if (box_is_linear(box))
        return clEnqueueWriteBuffer(how->queue, to->memory, CL_FALSE, box_offset(box), box->size, from,
                                    EVENTS(how));
    return clEnqueueWriteBufferRect(how->queue, to->memory, CL_FALSE, box->origin.at, corner, box->extent.at,
                                    box->row_pitch, box->slice_pitch, 0, 0, from, EVENTS(how));
}

static cl_int copy_between_buffers(const struct enqueue *how, const struct box *from, const struct box *to)
{
    cl_mem source = from->memory->object.memory, target = to->memory->object.memory;
    if (box_is_linear(from))
        return clEnqueueCopyBuffer(how->queue, source, target, box_offset(from), box_offset(to), from->size,
                                   EVENTS(how));
    return clEnqueueCopyBufferRect(how->queue, source, target, from->origin.at, to->origin.at,
                                   from->extent.at, from->row_pitch, from->slice_pitch, to->row_pitch,
                                   to->slice_pitch, EVENTS(how));
}

static cl_int enqueue_copy(const struct enqueue *how, const struct wire_copy *copy, struct cursor *in)
{
    struct box from, to;
    TRY(next_box(in, copy->extent, &from));
    TRY(next_box(in, copy->extent, &to));
    const struct object *source = &from.memory->object, *target = &to.memory->object;
    const size_t *extent = copy->extent.at;
    switch (source->kind | target->kind) {
    case KIND_BUFFER: return copy_between_buffers(how, &from, &to);
    case KIND_SVM: return enqueue_read(how, &from, svm_address(&to));
    case KIND_IMAGE:
        return clEnqueueCopyImage(how->queue, source->memory, target->memory, from.origin.at, to.origin.at,
                                  extent, EVENTS(how));
    case KIND_IMAGE | KIND_BUFFER:
        if (source->kind == KIND_IMAGE)
            return clEnqueueCopyImageToBuffer(how->queue, source->memory, target->memory, from.origin.at,
                                              extent, box_offset(&to), EVENTS(how));
        return clEnqueueCopyBufferToImage(how->queue, source->memory, target->memory, box_offset(&from),
                                          to.origin.at, extent, EVENTS(how));
    default: return CL_INVALID_MEM_OBJECT;
    }
}

static cl_int enqueue_fill(const struct enqueue *how, const struct wire_fill *fill, struct cursor *in)
{
    _Alignas(LARGEST_PATTERN) uint8_t pattern[LARGEST_PATTERN] = {0};
    size_t size = fill->pattern.size;
    struct box box;
    TRY(next_box(in, fill->extent, &box));
    if (size == 0 || size > sizeof pattern) return CL_INVALID_VALUE;
    if (!device_at_least(how->device, 1, 2)) return CL_INVALID_OPERATION;
    memcpy(pattern, fill->pattern.data, size);
    const struct object *target = &box.memory->object;
    if (target->kind == KIND_SVM)
        return clEnqueueSVMMemFill(how->queue, svm_address(&box), pattern, size, box.size, EVENTS(how));
    if (target->kind == KIND_IMAGE)
        return clEnqueueFillImage(how->queue, target->memory, pattern, box.origin.at, box.extent.at,
                                  EVENTS(how));
    return clEnqueueFillBuffer(how->queue, target->memory, pattern, size, box_offset(&box), box.size,
                               EVENTS(how));
}

static cl_int enqueue_launch(const struct enqueue *how, const struct wire_launch *launch, struct cursor *in)
{
    cl_kernel kernel;
    const size_t *offset = launch->offset.at;
    TRY(kernel_prepare(launch, in, how->device, &kernel));
    return clEnqueueNDRangeKernel(how->queue, kernel, launch->dimensions,
                                  offset[0] | offset[1] | offset[2] ? offset : NULL, launch->global.at,
                                  launch->local.at[0] ? launch->local.at : NULL, EVENTS(how));
}

/* The client names all that a marker waits for, and orders what follows a barrier itself. */
static cl_int enqueue_marker(const struct enqueue *how)
{
    if (device_at_least(how->device, 1, 2)) return clEnqueueMarkerWithWaitList(how->queue, EVENTS(how));
    if (how->wait_count) TRY(clEnqueueWaitForEvents(how->queue, how->wait_count, how->waits));
    return clEnqueueMarker(how->queue, how->event);
}

static cl_int enqueue_migrate(const struct enqueue *how, const struct wire_migrate *migrate)
{
    if (!device_at_least(how->device, 1, 2)) return enqueue_marker(how);
    cl_int status;
    cl_mem *objects = object_handles(migrate->memory_ids, KIND_MEMORY, &status);
    if (objects)
        status = clEnqueueMigrateMemObjects(how->queue, (cl_uint)u64s_count(migrate->memory_ids), objects,
                                            migrate->flags, EVENTS(how));
    free(objects);
    return status;
}

cl_int enqueue_operation(const struct enqueue *how, struct cursor *in)
{
    struct wire_launch launch;
    struct wire_marker marker;
    struct wire_copy copy;
    struct wire_fill fill;
    struct wire_migrate migrate;
    if (wire_get_launch(in, &launch)) return enqueue_launch(how, &launch, in);
    if (wire_get_marker(in, &marker)) return enqueue_marker(how);
    if (wire_get_copy(in, &copy)) return enqueue_copy(how, &copy, in);
    if (wire_get_fill(in, &fill)) return enqueue_fill(how, &fill, in);
    if (wire_get_migrate(in, &migrate)) return enqueue_migrate(how, &migrate);
    in->failed = true;
    return CL_INVALID_OPERATION;
}
