#include "client/core/answer.h"
#include "client/predict/read_ahead.h"
#include "client/predict/write_behind.h"
#include "client/schedule/enqueue.h"

#define HOST_FLAGS (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)

/* The driver judges the flags, but for one that has another meaning on the wire. */
static cl_int check_flags(cl_command_queue_properties flags)
{
    return flags & QUEUE_UNORDERED ? CL_INVALID_VALUE : CL_SUCCESS;
}

/* Takes the flags out of the queue's property list. */
static cl_int apply_properties(cl_command_queue queue, const cl_queue_properties *properties)
{
    properties_keep(&queue->properties, properties);
    queue->size = (cl_uint)device_number(queue->device, CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE);
    for (const cl_queue_properties *pair = properties; pair && pair[0]; pair += 2) {
        if (pair[0] == CL_QUEUE_SIZE) queue->size = (cl_uint)pair[1];
        if (pair[0] == CL_QUEUE_PROPERTIES) queue->flags = pair[1];
    }
    return queue->properties.failed ? CL_OUT_OF_HOST_MEMORY : check_flags(queue->flags);
}

static cl_int create_queue(cl_command_queue *made, cl_context context, cl_device_id device,
                           cl_command_queue_properties flags, const cl_queue_properties *properties)
{
    TRY(object_check(context, KIND_CONTEXT));
    struct unit *unit = context_unit_of(context, device);
    if (!unit) return CL_INVALID_DEVICE;
    if (flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)) return CL_INVALID_VALUE;
    cl_command_queue queue = *made = queue_new(unit, device, flags);
    if (!queue) return CL_OUT_OF_HOST_MEMORY;
    cl_int status = apply_properties(queue, properties);
    bool wants_default = !status && queue->flags & CL_QUEUE_ON_DEVICE_DEFAULT;
    cl_command_queue existing = wants_default ? queue_default(context, device) : NULL;
    if (existing) {
        object_drop(queue);
        *made = object_hold(existing);
        existing->object.references++;
        return CL_SUCCESS;
    }
    if (!status) status = queue_make(queue);
    if (!status && wants_default) queue_make_default(queue);
    return object_finish(queue, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties flags, cl_int *status)
{
    RETURN_MADE(cl_command_queue, status, create_queue(&made, context, device, flags, NULL));
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties, cl_int *status)
{
    RETURN_MADE(cl_command_queue, status, create_queue(&made, context, device, 0, properties));
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue)
{
    LOCKED;
    TRY(object_check(context, KIND_CONTEXT));
    if (!context_unit_of(context, device)) return CL_INVALID_DEVICE;
    if (!device_number(device, CL_DEVICE_MAX_ON_DEVICE_QUEUES)) return CL_INVALID_OPERATION;
    TRY(object_check(queue, KIND_QUEUE));
    if (queue->object.context != context || queue->device != device || !(queue->flags & CL_QUEUE_ON_DEVICE))
        return CL_INVALID_COMMAND_QUEUE;
    TRY(unit_bind(queue->unit));
    queue_place(queue);
    TRY(node_ask(queue->unit->node, REQUEST(set_default_queue, id_on(queue, queue->unit)), NULL));
    queue_make_default(queue);
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue)
{
    LOCKED;
    TRY(queue_check(queue));
    if (queue->gate && node_is_far(queue->unit->node) && write_behind_skip_wait(queue->gate)) {
        commands_flush();
        const cl_int status = queue_take_error(queue), lost = result_handlers.await(queue->object.context);
        return status ? status : lost;
    }
    return queue_finish_before(queue, read_ahead_start(queue, WAIT_FOR_QUEUE));
}

cl_int clFlush(cl_command_queue queue)
{
    LOCKED;
    TRY(queue_check(queue));
    commands_flush();
    return unit_bind(queue->unit) && !client_ending() ? NODE_LOST : CL_SUCCESS;
}

/* Few drivers still have this call, so the native queue is replaced. */
cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties changed, cl_bool enable,
                                 cl_command_queue_properties *before)
{
    LOCKED;
    TRY(queue_check(queue));
    if (changed & ~(cl_ulong)HOST_FLAGS) return CL_INVALID_VALUE;
    cl_command_queue_properties old = queue->flags, flags = enable ? old | changed : old & ~changed;
    if (before) *before = old;
    if (flags == old) return CL_SUCCESS;
    TRY(queue_finish(queue));
    queue->flags = flags;
    cl_int status = queue_make(queue);
    if (status) queue->flags = old;
    return status;
}

cl_int clRetainCommandQueue(cl_command_queue queue)
{
    return object_retain(queue, KIND_QUEUE);
}

cl_int clReleaseCommandQueue(cl_command_queue queue)
{
    TIMED;
    clFlush(queue);
    return object_release(queue, KIND_QUEUE);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t size, void *value,
                             size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(queue, KIND_QUEUE));
    switch (name) {
    case CL_QUEUE_CONTEXT: return ANSWER(cl_context, queue->object.context);
    case CL_QUEUE_DEVICE: return ANSWER(cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT: return ANSWER(cl_uint, queue->object.references);
    case CL_QUEUE_PROPERTIES: return ANSWER(cl_command_queue_properties, queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY: return answer(query, queue->properties.data, queue->properties.size);
    case CL_QUEUE_DEVICE_DEFAULT:
        return ANSWER(cl_command_queue, queue_default(queue->object.context, queue->device));
    case CL_QUEUE_SIZE:
        return queue->flags & CL_QUEUE_ON_DEVICE ? ANSWER(cl_uint, queue->size) : CL_INVALID_COMMAND_QUEUE;
    default: return CL_INVALID_VALUE;
    }
}
