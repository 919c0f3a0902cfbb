#include "server/worker/commands/enqueue.h"

#include "base/counters.h"
#include "server/worker/commands/launch.h"
#include "server/worker/commands/transfer.h"
#include "server/worker/objects/devices.h"
#include "server/worker/objects/twins.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/session.h"

enum { LARGEST_PATTERN = 128 };

/* ---- Operations ---- */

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

static cl_int copy_boxes(const struct enqueue *how, const struct box *from, const struct box *to)
{
    const struct object *source = &from->memory->object, *target = &to->memory->object;
    const size_t *extent = from->extent.at;
    switch (source->kind | target->kind) {
    case KIND_BUFFER: return copy_between_buffers(how, from, to);
    case KIND_SVM:
    case KIND_SVM | KIND_BUFFER:
        if (target->kind == KIND_SVM && (source->kind == KIND_BUFFER || from->memory->usm))
            return box_read(how, from, box_svm_address(to));
        return box_write(how, to, box_svm_address(from));
    case KIND_IMAGE:
        return clEnqueueCopyImage(how->queue, source->memory, target->memory, from->origin.at, to->origin.at,
                                  extent, EVENTS(how));
    case KIND_IMAGE | KIND_BUFFER:
        if (source->kind == KIND_IMAGE)
            return clEnqueueCopyImageToBuffer(how->queue, source->memory, target->memory, from->origin.at,
                                              extent, box_offset(to), EVENTS(how));
        return clEnqueueCopyBufferToImage(how->queue, source->memory, target->memory, box_offset(from),
                                          to->origin.at, extent, EVENTS(how));
    default: return CL_INVALID_MEM_OBJECT;
    }
}

static cl_int enqueue_copy(const struct enqueue *how, const struct wire_copy *copy, struct cursor *in)
{
    struct box from, to;
    TRY(box_decode(in, copy->extent, &from));
    TRY(box_decode(in, copy->extent, &to));
    return DRIVER_ALLOCATING(copy_boxes(how, &from, &to));
}

static cl_int fill_box(const struct enqueue *how, const struct box *box, const void *pattern, size_t size)
{
    const struct object *target = &box->memory->object;
    if (box->memory->usm)
        return box->memory->usm->fill(how->queue, box_svm_address(box), pattern, size, box->size,
                                      EVENTS(how));
    if (target->kind == KIND_SVM)
        return clEnqueueSVMMemFill(how->queue, box_svm_address(box), pattern, size, box->size, EVENTS(how));
    if (target->kind == KIND_IMAGE)
        return clEnqueueFillImage(how->queue, target->memory, pattern, box->origin.at, box->extent.at,
                                  EVENTS(how));
    return clEnqueueFillBuffer(how->queue, target->memory, pattern, size, box_offset(box), box->size,
                               EVENTS(how));
}

static cl_int enqueue_fill(const struct enqueue *how, const struct wire_fill *fill, struct cursor *in)
{
    _Alignas(LARGEST_PATTERN) uint8_t pattern[LARGEST_PATTERN] = {0};
    size_t size = fill->pattern.size;
    struct box box;
    TRY(box_decode(in, fill->extent, &box));
    if (size == 0 || size > sizeof pattern) return CL_INVALID_VALUE;
    if (!device_at_least(how->device, 1, 2)) return CL_INVALID_OPERATION;
    memcpy(pattern, fill->pattern.data, size);
    return DRIVER_ALLOCATING(fill_box(how, &box, pattern, size));
}

/* The client names all that a marker waits for, and orders what follows a barrier itself. */
static cl_int enqueue_marker(const struct enqueue *how)
{
    if (device_at_least(how->device, 1, 2)) return clEnqueueMarkerWithWaitList(how->queue, EVENTS(how));
    if (how->wait_count) TRY(clEnqueueWaitForEvents(how->queue, how->wait_count, how->waits));
    return clEnqueueMarker(how->queue, how->event);
}

/* A CPU's memory is the host's already. PoCL 3.1 frees the event of a migration to the host too soon, if
 * another thread enqueues a use of that memory meanwhile. */
static cl_mem_migration_flags needed_flags(const struct device *device, cl_mem_migration_flags flags)
{
    return device->is_cpu ? flags & ~(cl_mem_migration_flags)CL_MIGRATE_MEM_OBJECT_HOST : flags;
}

static cl_int enqueue_migrate(const struct enqueue *how, const struct wire_migrate *migrate)
{
    if (!device_at_least(how->device, 1, 2)) return DRIVER(enqueue_marker(how));
    cl_int status;
    cl_mem *objects = object_handles(migrate->memory_ids, KIND_MEMORY, &status);
    if (objects)
        status = DRIVER_ALLOCATING(
            clEnqueueMigrateMemObjects(how->queue, (cl_uint)u64s_count(migrate->memory_ids), objects,
                                       needed_flags(how->device, migrate->flags), EVENTS(how)));
    free(objects);
    return status;
}

static cl_int reserve_result(struct command *command, size_t size)
{
    if (!staging_lend_any(command->queue, size, &command->data)) return CL_OUT_OF_HOST_MEMORY;
    if (!limits_take_queued(size, command->queue->object.parent->id)) return LIMIT_EXCEEDED;
    command->result_size = size;
    return CL_SUCCESS;
}

static cl_int enqueue_digest(struct command *command, const struct enqueue *how, struct cursor *in)
{
    TRY(digest_plan(&command->digest, in));
    TRY(reserve_result(command, digest_result_size(&command->digest)));
    return digest_enqueue(&command->digest, how, command->data.memory);
}

static cl_int write_inline(struct command *command, const struct enqueue *how, const struct box *box)
{
    const void *from = command->asked.data.data;
    if (box->size != command->asked.data.size) return CL_INVALID_VALUE;
    if (staging_lend_pinned(command->queue, box->size, &command->data))
        from = memcpy(command->data.memory, from, box->size);
    return DRIVER_ALLOCATING(box_write(how, box, from));
}

static cl_int enqueue_transfer(struct command *command, const struct enqueue *how, struct cursor *in)
{
    bool reading = command->tag == WIRE_TAG_read;
    struct box box;
    TRY(box_decode_transfer(in, &box));
    if (command->asked.flags & COMMAND_STREAMED) {
        command->transfer = transfer_start(&command->asked, command->queue, &box, reading);
        return command->transfer ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    }
    if (!reading) return write_inline(command, how, &box);
    if (box.size > LARGEST_INLINE) return CL_INVALID_VALUE;
    TRY(reserve_result(command, box.size));
    return DRIVER_ALLOCATING(box_read(how, &box, command->data.memory));
}

/* It needs no driver, and is done at once. */
static cl_int apply_patch(struct cursor *in)
{
    struct wire_changes changes;
    return wire_get_changes(in, &changes) ? twin_patch(&changes) : CL_INVALID_VALUE;
}

/* ---- A command ---- */

static cl_int enqueue_operation(struct command *command, const struct enqueue *how, struct cursor *in)
{
    struct wire_launch launch;
    struct wire_marker marker;
    struct wire_copy copy;
    struct wire_fill fill;
    struct wire_migrate migrate;
    if (command->tag == WIRE_TAG_read || command->tag == WIRE_TAG_write)
        return enqueue_transfer(command, how, in);
    if (wire_get_launch(in, &launch)) return launch_enqueue(how, &launch, in);
    if (wire_get_marker(in, &marker)) return DRIVER(enqueue_marker(how));
    if (wire_get_copy(in, &copy)) return enqueue_copy(how, &copy, in);
    if (wire_get_fill(in, &fill)) return enqueue_fill(how, &fill, in);
    if (wire_get_migrate(in, &migrate)) return enqueue_migrate(how, &migrate);
    if (command->tag == WIRE_TAG_digest) return enqueue_digest(command, how, in);
    if (wire_get_patch(in, &(struct wire_patch){0})) return apply_patch(in);
    if (wire_get_collect(in, &(struct wire_collect){0})) return CL_SUCCESS; /* its work is its report */
    in->failed = true;
    return CL_INVALID_OPERATION;
}

/* An earlier command may end while the driver reads the list, so each is retained. */
static void list_events(struct command *command, struct bytes *events)
{
    for (size_t i = 0; i < command->wait_count; i++) {
        struct wait *wait = &command->waits[i];
        if (!(wait->retained = wait->earlier)) continue;
        wait->retained->references++;
        bytes_put(events, &wait->retained->event, sizeof(cl_event));
    }
}

void enqueue_command(struct command *command)
{
    const struct queue *queue = command->queue;
    struct bytes events = {0};
    cl_event event = NULL;
    counter_add(COMMANDS, 1);
    list_events(command, &events);
    if (command->asked.flags & COMMAND_PROFILED) command->held_for = clock_now() - command->held_for;
    struct enqueue how = {queue->object.queue, queue->device, (cl_uint)(events.size / sizeof(cl_event)),
                          (const cl_event *)(void *)events.data, &event};
    struct cursor in = cursor_over(command->operation);
    cl_int status = events.failed ? CL_OUT_OF_HOST_MEMORY : enqueue_operation(command, &how, &in);
    if (in.failed) session_abort("it sent a malformed command");
    bytes_free(&events);
    for (size_t i = 0; i < command->wait_count; i++)
        if (command->waits[i].retained) command_release(command->waits[i].retained);
    command->event = status ? NULL : event;
    command->status = status == CL_SUCCESS ? CL_RUNNING : status < 0 ? status : CL_OUT_OF_RESOURCES;
}
