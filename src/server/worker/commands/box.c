#include "server/worker/commands/box.h"

#include "server/worker/objects/twins.h"

#include "server/worker/programs/variables.h"

static struct memory *decode_place(struct cursor *in, struct wire_place *place, cl_int *status)
{
    struct wire_variable variable;
    if (wire_get_place(in, place))
        return object_find(place->memory, KIND_BUFFER | KIND_IMAGE | KIND_SVM, status);
    if (!wire_get_variable(in, &variable)) return NULL;
    *place = (struct wire_place){.origin = {{variable.offset}}};
    return variable_find(&variable, status);
}

cl_int box_decode(struct cursor *in, struct vec3 extent, struct box *box)
{
    cl_int status = CL_INVALID_VALUE;
    struct wire_place place;
    struct memory *memory = decode_place(in, &place, &status);
    if (!memory) return status ? status : CL_INVALID_MEM_OBJECT;
    *box =
        (struct box){memory, place.origin, extent, place.row_pitch, place.slice_pitch, memory->element_size};
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(box->size, extent.at[i], &box->size) || box->size == 0)
            return CL_INVALID_VALUE;
    if (!memory->object.handle) TRY(twin_expose(memory));
    if (memory->object.kind != KIND_SVM) return CL_SUCCESS; /* the driver checks the others */
    bool inside =
        box_is_linear(box) && box->size <= memory->size && box_offset(box) <= memory->size - box->size;
    return inside ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int box_decode_transfer(struct cursor *in, struct box *box)
{
    struct wire_read read;
    struct wire_write write;
    if (wire_get_read(in, &read)) return box_decode(in, read.extent, box);
    return wire_get_write(in, &write) ? box_decode(in, write.extent, box) : CL_INVALID_VALUE;
}

static const size_t corner[3];

static cl_int copy_by_address(const struct enqueue *how, const struct box *box, void *to, const void *from)
{
    const clEnqueueMemcpyINTEL_fn copy = box->memory->usm ? box->memory->usm->copy : clEnqueueSVMMemcpy;
    return copy(how->queue, CL_FALSE, to, from, box->size, EVENTS(how));
}

cl_int box_read(const struct enqueue *how, const struct box *box, void *to)
{
    const struct object *from = &box->memory->object;
    if (from->kind == KIND_SVM) return copy_by_address(how, box, to, box_svm_address(box));
    if (from->kind == KIND_IMAGE)
        return clEnqueueReadImage(how->queue, from->memory, CL_FALSE, box->origin.at, box->extent.at, 0, 0,
                                  to, EVENTS(how));
    if (box_is_linear(box))
        return clEnqueueReadBuffer(how->queue, from->memory, CL_FALSE, box_offset(box), box->size, to,
                                   EVENTS(how));
    return clEnqueueReadBufferRect(how->queue, from->memory, CL_FALSE, box->origin.at, corner, box->extent.at,
                                   box->row_pitch, box->slice_pitch, 0, 0, to, EVENTS(how));
}

cl_int box_write(const struct enqueue *how, const struct box *box, const void *from)
{
    const struct object *to = &box->memory->object;
    if (to->kind == KIND_SVM) return copy_by_address(how, box, box_svm_address(box), from);
    if (to->kind == KIND_IMAGE)
        return clEnqueueWriteImage(how->queue, to->memory, CL_FALSE, box->origin.at, box->extent.at, 0, 0,
                                   from, EVENTS(how));
    if (box_is_linear(box))
        return clEnqueueWriteBuffer(how->queue, to->memory, CL_FALSE, box_offset(box), box->size, from,
                                    EVENTS(how));
    return clEnqueueWriteBufferRect(how->queue, to->memory, CL_FALSE, box->origin.at, corner, box->extent.at,
                                    box->row_pitch, box->slice_pitch, 0, 0, from, EVENTS(how));
}
