#include "client/api/buffer_commands.h"

#include "client/memory/mapped_copy.h"
#include "client/memory/pointers.h"
#include "client/predict/early.h"
#include "client/predict/read_ahead.h"
#include "client/predict/write_behind.h"

/* What the program gives as its own memory is a device's. */
static cl_int copy_with_device(cl_command_queue queue, cl_command_type type, const struct place *place,
                               unsigned mode, cl_mem allocation, struct region host, bool blocking,
                               struct events events)
{
    if (!place_is_linear(place) || !pointer_is_within(allocation, host.base, host.size))
        return CL_INVALID_VALUE;
    const struct place other = place_linear(allocation, pointer_offset(allocation, host.base), host.size);
    if (places_overlap(place, &other)) return enqueue_nothing(queue, type, blocking, events);
    return enqueue_copy(queue, type, mode == READS ? place : &other, mode == READS ? &other : place, blocking,
                        events);
}

cl_int enqueue_transfer(cl_command_queue queue, cl_command_type type, const struct place *place,
                        unsigned mode, struct region host, bool blocking, struct events events)
{
    struct transfer *transfer;
    TRY(memory_check_host_access(place->memory, mode));
    if (host.size == 0) return enqueue_nothing(queue, type, blocking, events);
    cl_mem allocation = pointer_find(queue->object.context, host.base);
    if (pointer_kind(allocation) == ALLOCATION_DEVICE)
        return copy_with_device(queue, type, place, mode, allocation, host, blocking, events);
    bool is_mapped = place_may_be_mapped(place);
    cl_int status;
    if (type == CL_COMMAND_READ_BUFFER && !is_mapped &&
        early_read(queue, place, host.base, blocking, events, &status))
        return status;
    TRY(COMMAND_OPEN(&transfer, &transfer_operation, queue, type, events));
    struct command *command = &transfer->base.command;
    transfer_set(transfer, place, mode == READS ? TO_HOST : FROM_HOST, host);
    if (allocation) access_range(&transfer->base, allocation, 0, (struct range){0});
    if (is_mapped && mode == WRITES) return mapped_copy_close(command, place, blocking, events);
    if (is_mapped) mapped_copy_precede(command, place);
    if (!blocking) return command_close(command, false, events);
    return command_close_with(command, mode == WRITES ? write_behind_await : read_ahead_await, NULL, events);
}

cl_int enqueue_copy(cl_command_queue queue, cl_command_type type, const struct place *from,
                    const struct place *to, bool blocking, struct events events)
{
    struct box_copy *copy;
    if (place_size(from) == 0) return enqueue_nothing(queue, type, blocking, events);
    TRY(COMMAND_OPEN(&copy, &copy_operation, queue, type, events));
    copy_set(copy, from, to);
    if (place_may_be_mapped(from)) mapped_copy_precede(&copy->base.command, from);
    return mapped_copy_close(&copy->base.command, to, blocking, events);
}

cl_int enqueue_fill(cl_command_queue queue, cl_command_type type, const struct place *place,
                    struct blob pattern, struct events events)
{
    struct fill *fill;
    if (place_size(place) == 0) return enqueue_nothing(queue, type, false, events);
    TRY(COMMAND_OPEN(&fill, &fill_operation, queue, type, events));
    fill_set(fill, place, pattern);
    return mapped_copy_close(&fill->base.command, place, false, events);
}

/* ---- Linear ---- */

static cl_int transfer_linear(cl_command_queue queue, cl_mem buffer, unsigned mode, bool blocking,
                              size_t offset, struct region host, struct events events)
{
    struct place place;
    LOCKED;
    TRY(buffer_place(&place, queue, buffer, offset, host.size));
    if (!host.base) return CL_INVALID_VALUE;
    return enqueue_transfer(queue, mode == READS ? CL_COMMAND_READ_BUFFER : CL_COMMAND_WRITE_BUFFER, &place,
                            mode, host, blocking, events);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *to, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    TIMED;
    return transfer_linear(queue, buffer, READS, blocking, offset, region_linear(to, size),
                           (struct events){wait_count, waits, event});
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *from, cl_uint wait_count, const cl_event *waits,
                            cl_event *event)
{
    TIMED;
    return transfer_linear(queue, buffer, WRITES, blocking, offset, region_linear(from, size),
                           (struct events){wait_count, waits, event});
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset,
                           size_t target_offset, size_t size, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    struct place from, to;
    LOCKED;
    TRY(buffer_place(&from, queue, source, source_offset, size));
    TRY(buffer_place(&to, queue, target, target_offset, size));
    if (size == 0) return CL_INVALID_VALUE;
    if (places_overlap(&from, &to)) return CL_MEM_COPY_OVERLAP;
    return enqueue_copy(queue, CL_COMMAND_COPY_BUFFER, &from, &to, false,
                        (struct events){wait_count, waits, event});
}

cl_int check_pattern(const void *pattern, size_t pattern_size, size_t offset, size_t size)
{
    bool valid =
        pattern && pattern_size && pattern_size <= LARGEST_PATTERN && !(pattern_size & (pattern_size - 1));
    return valid && offset % pattern_size == 0 && size % pattern_size == 0 ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    struct place place;
    LOCKED;
    TRY(buffer_place(&place, queue, buffer, offset, size));
    TRY(check_pattern(pattern, pattern_size, offset, size));
    if (!device_at_least(queue->device, 1, 2)) return CL_INVALID_OPERATION;
    return enqueue_fill(queue, CL_COMMAND_FILL_BUFFER, &place, (struct blob){pattern, pattern_size},
                        (struct events){wait_count, waits, event});
}

/* ---- Rectangles ---- */

/* One side of a rectangle call, as the program gives it. */
struct side {
    const size_t *origin;
    size_t row_pitch, slice_pitch;
};

/* Fills in the default pitches, and checks that the rectangle ends by `limit`. */
static cl_int check_side(struct side *side, const size_t *extent, size_t limit)
{
    if (!side->origin || !extent || !extent[0] || !extent[1] || !extent[2]) return CL_INVALID_VALUE;
    size_t least_slice, end = 0;
    if (!side->row_pitch) side->row_pitch = extent[0];
    if (side->row_pitch < extent[0] || __builtin_mul_overflow(extent[1], side->row_pitch, &least_slice))
        return CL_INVALID_VALUE;
    if (!side->slice_pitch) side->slice_pitch = least_slice;
    if (side->slice_pitch < least_slice || side->slice_pitch % side->row_pitch) return CL_INVALID_VALUE;
    const size_t pitches[] = {1, side->row_pitch, side->slice_pitch};
    for (int i = 0; i < 3; i++) {
        size_t last;
        if (__builtin_add_overflow(side->origin[i], extent[i] - 1, &last) ||
            __builtin_mul_overflow(last, pitches[i], &last) || __builtin_add_overflow(end, last, &end))
            return CL_INVALID_VALUE;
    }
    return end < limit ? CL_SUCCESS : CL_INVALID_VALUE;
}

static cl_int rectangle_place(struct place *place, cl_command_queue queue, cl_mem buffer, struct side side,
                              const size_t *extent)
{
    TRY(memory_check_buffer(queue, buffer));
    TRY(check_side(&side, extent, buffer->size));
    *place = (struct place){.memory = buffer, .row_pitch = side.row_pitch, .slice_pitch = side.slice_pitch};
    memcpy(place->origin.at, side.origin, sizeof place->origin.at);
    memcpy(place->extent.at, extent, sizeof place->extent.at);
    return CL_SUCCESS;
}

static cl_int transfer_rectangle(cl_command_queue queue, cl_mem buffer, unsigned mode, bool blocking,
                                 struct side inside, struct side outside, const size_t *extent,
                                 const char *host, struct events events)
{
    struct place place;
    LOCKED;
    TRY(rectangle_place(&place, queue, buffer, inside, extent));
    TRY(check_side(&outside, extent, SIZE_MAX));
    if (!host) return CL_INVALID_VALUE;
    host +=
        outside.origin[0] + outside.origin[1] * outside.row_pitch + outside.origin[2] * outside.slice_pitch;
    return enqueue_transfer(
        queue, mode == READS ? CL_COMMAND_READ_BUFFER_RECT : CL_COMMAND_WRITE_BUFFER_RECT, &place, mode,
        region_strided(host, extent, outside.row_pitch, outside.slice_pitch), blocking, events);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                               const size_t *host_origin, const size_t *extent, size_t row_pitch,
                               size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch, void *to,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    TIMED;
    return transfer_rectangle(queue, buffer, READS, blocking, (struct side){origin, row_pitch, slice_pitch},
                              (struct side){host_origin, host_row_pitch, host_slice_pitch}, extent, to,
                              (struct events){wait_count, waits, event});
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                                const size_t *host_origin, const size_t *extent, size_t row_pitch,
                                size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
                                const void *from, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    TIMED;
    return transfer_rectangle(queue, buffer, WRITES, blocking, (struct side){origin, row_pitch, slice_pitch},
                              (struct side){host_origin, host_row_pitch, host_slice_pitch}, extent, from,
                              (struct events){wait_count, waits, event});
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target,
                               const size_t *source_origin, const size_t *target_origin, const size_t *extent,
                               size_t source_row_pitch, size_t source_slice_pitch, size_t target_row_pitch,
                               size_t target_slice_pitch, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    struct place from, to;
    LOCKED;
    TRY(rectangle_place(&from, queue, source,
                        (struct side){source_origin, source_row_pitch, source_slice_pitch}, extent));
    TRY(rectangle_place(&to, queue, target,
                        (struct side){target_origin, target_row_pitch, target_slice_pitch}, extent));
    if (source == target && from.row_pitch != to.row_pitch && from.slice_pitch != to.slice_pitch)
        return CL_INVALID_VALUE;
    if (places_overlap(&from, &to)) return CL_MEM_COPY_OVERLAP;
    return enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_RECT, &from, &to, false,
                        (struct events){wait_count, waits, event});
}
