/* Requests that make and release sub-devices, contexts, queues, memory objects and samplers. An object that
 * the driver refuses is kept with its error, for a client that has not waited for the answer. */
#include "server/worker/commands/digest.h"
#include "server/worker/commands/schedule.h"
#include "server/worker/commands/staging.h"
#include "server/worker/objects/devices.h"
#include "server/worker/objects/memory.h"
#include "server/worker/objects/usage.h"
#include "server/worker/objects/zeros.h"
#include "server/worker/requests/serve.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/session.h"

#include <sys/param.h>

enum { MOST_PROPERTIES = 32 };

cl_int serve_release(const struct wire_release *asked, struct request *request)
{
    (void)request;
    if (!object_remove(asked->id)) schedule_forget(asked->id);
    return CL_SUCCESS;
}

cl_int serve_partition(const struct wire_partition *asked, struct request *request)
{
    cl_int status = CL_INVALID_VALUE;
    struct device *parent = object_find(asked->device, KIND_DEVICE, &status);
    if (!parent || !device_at_least(parent, 1, 2)) return status;
    if (asked->first_id && !limits_allow_object()) return LIMIT_EXCEEDED;
    /* Whatever the client has sent, a driver finds the end of the counts, the names and the list. */
    const cl_device_partition_property ending[] = {0, 0, -1, 0};
    struct bytes properties = {0};
    bytes_put(&properties, asked->properties.data, u64s_count(asked->properties) * sizeof(uint64_t));
    bytes_put(&properties, ending, sizeof ending);
    status = properties.failed
                 ? CL_OUT_OF_HOST_MEMORY
                 : device_partition(parent, (const void *)properties.data, asked->first_id, &request->answer);
    bytes_free(&properties);
    return status;
}

static void CL_CALLBACK forward_notice(const char *text, const void *detail, size_t size, void *id)
{
    (void)detail, (void)size;
    WIRE_PUT(session_begin(), notice, (uintptr_t)id, text);
    session_end();
}

static void destroy_context(struct object *object)
{
    struct context *context = (struct context *)object;
    staging_free_all(context);
    digester_free(context->digester);
    usage_remove_context(context);
}

cl_int serve_make_context(const struct wire_make_context *asked, struct request *request)
{
    (void)request;
    cl_int status = CL_SUCCESS;
    struct device *first = object_find(u64s_at(asked->device_ids, 0), KIND_DEVICE, &status);
    cl_device_id *devices = first ? object_handles(asked->device_ids, KIND_DEVICE, &status) : NULL;
    struct context *context = object_add(asked->id, KIND_CONTEXT, sizeof *context, (struct object *)first);
    if (devices && (status = usage_add_context(context, asked->device_ids)) == CL_SUCCESS) {
        cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)first->platform, 0};
        if (!first->thread_safe) role_keep();
        context->device = first;
        context->object.destroy = destroy_context;
        context->object.context =
            DRIVER(clCreateContext(properties, (cl_uint)u64s_count(asked->device_ids), devices,
                                   forward_notice, (void *)(uintptr_t)asked->id, &status));
        if (status != CL_SUCCESS) usage_remove_context(context);
    }
    free(devices);
    return context->object.error = status;
}

static cl_command_queue create_queue(cl_context context, const struct device *device,
                                     const struct wire_make_queue *asked, cl_int *status)
{
    cl_device_id handle = device->object.device;
    if (!asked->properties.size && !(asked->flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)))
        return clCreateCommandQueue(context, handle, asked->flags & ~QUEUE_UNORDERED, status);
    cl_ulong properties[MOST_PROPERTIES] = {CL_QUEUE_PROPERTIES, asked->flags};
    for (size_t i = 0; i < MIN(u64s_count(asked->properties), MOST_PROPERTIES - 4); i++)
        properties[2 + i] = u64s_at(asked->properties, i);
    __typeof__(&clCreateCommandQueueWithProperties) create =
        device_at_least(device, 2, 0) ? (void *)clCreateCommandQueueWithProperties
                                      : device_function(device, "clCreateCommandQueueWithPropertiesKHR");
    *status = CL_INVALID_QUEUE_PROPERTIES;
    return create ? create(context, handle, properties, status) : NULL;
}

static void destroy_queue(struct object *object)
{
    object_release(((struct queue *)object)->device);
}

cl_int serve_make_queue(const struct wire_make_queue *asked, struct request *request)
{
    (void)request;
    cl_int status = CL_SUCCESS;
    struct object *context = object_find(asked->context, KIND_CONTEXT, &status);
    struct queue *queue = object_add(asked->id, KIND_QUEUE, sizeof *queue, context);
    queue->device = object_retain(object_find(asked->device, KIND_DEVICE, &status));
    queue->object.destroy = destroy_queue;
    queue->in_order = !(asked->flags & (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | QUEUE_UNORDERED));
    if (context && queue->device)
        queue->object.queue = DRIVER(create_queue(context->context, queue->device, asked, &status));
    return queue->object.error = status;
}

cl_int serve_set_default_queue(const struct wire_set_default_queue *asked, struct request *request)
{
    (void)request;
    cl_int status = CL_INVALID_OPERATION;
    const struct queue *queue = object_find(asked->queue, KIND_QUEUE, &status);
    if (!queue || !device_at_least(queue->device, 2, 1)) return status;
    return DRIVER(clSetDefaultDeviceCommandQueue(queue->object.parent->context, queue->device->object.device,
                                                 queue->object.queue));
}

static struct memory *add_memory(uint64_t id, enum kind kind, uint64_t parent_id, unsigned parent_kinds)
{
    return memory_add(id, kind, sizeof(struct memory), parent_id, parent_kinds);
}

static cl_int create_buffer(struct object *buffer, const struct wire_make_buffer *asked)
{
    void *zeros = zeros_come_by_themselves((const struct context *)buffer->parent, asked->size)
                      ? NULL
                      : zeros_map(asked->size);
    cl_mem_flags flags = memory_device_flags(asked->flags) | (zeros ? CL_MEM_COPY_HOST_PTR : 0);
    buffer->memory = clCreateBuffer(buffer->parent->context, flags, asked->size, zeros, &buffer->error);
    zeros_unmap(zeros, asked->size);
    return buffer->error;
}

cl_int serve_make_buffer(const struct wire_make_buffer *asked, struct request *request)
{
    (void)request;
    struct memory *memory = add_memory(asked->id, KIND_BUFFER, asked->context, KIND_CONTEXT);
    struct object *buffer = &memory->object;
    memory->size = asked->size;
    if (!buffer->error) DRIVER_ALLOCATING(create_buffer(buffer, asked));
    return usage_charge(memory, asked->size);
}

cl_int serve_make_sub_buffer(const struct wire_make_sub_buffer *asked, struct request *request)
{
    (void)request;
    struct memory *memory = add_memory(asked->id, KIND_BUFFER, asked->parent, KIND_BUFFER);
    struct object *buffer = &memory->object;
    memory->size = asked->size;
    cl_buffer_region region = {asked->origin, asked->size};
    if (!buffer->error)
        buffer->memory = DRIVER(clCreateSubBuffer(buffer->parent->memory, memory_device_flags(asked->flags),
                                                  CL_BUFFER_CREATE_TYPE_REGION, &region, &buffer->error));
    return buffer->error;
}

static cl_mem create_image(const struct context *context, const struct wire_make_image *asked, cl_mem parent,
                           void *zeros, cl_int *status)
{
    cl_context handle = context->object.context;
    cl_mem_flags flags = memory_device_flags(asked->flags) | (zeros ? CL_MEM_COPY_HOST_PTR : 0);
    cl_image_format format = {asked->channel_order, asked->channel_type};
    const size_t *size = asked->size.at;
    cl_image_desc description = {.image_type = asked->type,
                                 .image_width = size[0],
                                 .image_height = size[1],
                                 .image_depth = size[2],
                                 .image_array_size = asked->array_size,
                                 .image_row_pitch = asked->row_pitch,
                                 .image_slice_pitch = asked->slice_pitch,
                                 .buffer = parent};
    if (device_at_least(context->device, 1, 2))
        return clCreateImage(handle, flags, &format, &description, zeros, status);
    if (asked->type == CL_MEM_OBJECT_IMAGE2D && !parent)
        return clCreateImage2D(handle, flags, &format, size[0], size[1], 0, zeros, status);
    *status = CL_INVALID_IMAGE_DESCRIPTOR;
    if (asked->type != CL_MEM_OBJECT_IMAGE3D) return NULL;
    return clCreateImage3D(handle, flags, &format, size[0], size[1], size[2], 0, 0, zeros, status);
}

static uint64_t pixel_count(const struct wire_make_image *asked)
{
    const size_t *size = asked->size.at;
    bool layered = asked->type == CL_MEM_OBJECT_IMAGE1D_ARRAY || asked->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    bool solid = asked->type == CL_MEM_OBJECT_IMAGE3D;
    bool has_rows =
        solid || asked->type == CL_MEM_OBJECT_IMAGE2D || asked->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    return size[0] * (has_rows ? size[1] : 1) * (solid ? size[2] : 1) * (layered ? asked->array_size : 1);
}

cl_int serve_make_image(const struct wire_make_image *asked, struct request *request)
{
    (void)request;
    struct memory *image = asked->parent
                               ? add_memory(asked->id, KIND_IMAGE, asked->parent, KIND_BUFFER | KIND_IMAGE)
                               : add_memory(asked->id, KIND_IMAGE, asked->context, KIND_CONTEXT);
    struct object *object = &image->object;
    const struct context *context = object_find(asked->context, KIND_CONTEXT, &object->error);
    if (object->error) return object->error;
    cl_mem parent = asked->parent ? object->parent->memory : NULL;
    const size_t most_bytes =
        parent || asked->row_pitch || asked->slice_pitch ? 0 : pixel_count(asked) * sizeof(cl_float4);
    void *zeros = zeros_map(most_bytes);
    DRIVER_ALLOCATING(object->memory = create_image(context, asked, parent, zeros, &object->error),
                      object->error);
    zeros_unmap(zeros, most_bytes);
    if (object->error) return object->error;
    object->error = DRIVER(clGetImageInfo(object->memory, CL_IMAGE_ELEMENT_SIZE, sizeof image->element_size,
                                          &image->element_size, NULL));
    return asked->parent ? object->error : usage_charge(image, pixel_count(asked) * image->element_size);
}

cl_int serve_make_pipe(const struct wire_make_pipe *asked, struct request *request)
{
    (void)request;
    struct object *pipe = &add_memory(asked->id, KIND_PIPE, asked->context, KIND_CONTEXT)->object;
    /* An older driver has no such function to call. */
    if (!pipe->error && !device_at_least(((struct context *)pipe->parent)->device, 2, 0))
        pipe->error = CL_INVALID_OPERATION;
    if (!pipe->error)
        DRIVER_ALLOCATING(pipe->memory = clCreatePipe(pipe->parent->context, asked->flags, asked->packet_size,
                                                      asked->packets, NULL, &pipe->error),
                          pipe->error);
    return usage_charge((struct memory *)pipe, (uint64_t)asked->packet_size * asked->packets);
}

cl_int serve_make_sampler(const struct wire_make_sampler *asked, struct request *request)
{
    (void)request;
    cl_int status = CL_SUCCESS;
    struct object *context = object_find(asked->context, KIND_CONTEXT, &status);
    struct object *sampler = object_add(asked->id, KIND_SAMPLER, sizeof *sampler, context);
    if (context)
        sampler->sampler = DRIVER(
            clCreateSampler(context->context, asked->normalized, asked->addressing, asked->filter, &status));
    return sampler->error = status;
}
