#include "client/api/pointer_commands.h"

#include "client/api/buffer_commands.h"
#include "client/memory/pointers.h"
#include "client/memory/tracking/tracking.h"

cl_int pointer_place(struct place *place, cl_context context, const void *address, size_t size)
{
    cl_mem allocation = pointer_find(context, address);
    *place = place_linear(allocation, allocation ? pointer_offset(allocation, address) : 0, size);
    return address && (!allocation || pointer_is_within(allocation, address, size)) ? CL_SUCCESS
                                                                                    : CL_INVALID_VALUE;
}

/* Between two places in the program's own memory. */
struct host_copy {
    struct command command;
    const void *source;
};

/* Either may be a buffer's tracked memory, so it waits here for its turn. The worker then gets a marker. */
static cl_int copy_on_host(struct command *command)
{
    const struct host_copy *copy = (const struct host_copy *)command;
    TRY(tracking_await_turn(command));
    const struct region *target = &command->payload.host;
    if (command->prepared) memcpy(target->base, copy->source, target->size);
    return CL_SUCCESS;
}

static cl_int enqueue_host_copy(cl_command_queue queue, cl_command_type type, struct region target,
                                const void *source, bool blocking, struct events events)
{
    static const struct operation operation = {"copy", copy_on_host, marker_encode};
    struct host_copy *copy;
    TRY(COMMAND_OPEN(&copy, &operation, queue, type, events));
    copy->command.payload.host = target;
    payload_expect(&copy->command.payload);
    copy->source = source;
    return command_close(&copy->command, blocking, events);
}

cl_int enqueue_pointer_copy(cl_command_queue queue, cl_command_type type, void *target, const void *source,
                            size_t size, bool blocking, struct events events)
{
    struct place from, to;
    const struct region target_bytes = region_linear(target, size),
                        source_bytes = region_linear(source, size);
    TRY(pointer_place(&from, queue->object.context, source, size));
    TRY(pointer_place(&to, queue->object.context, target, size));
    if (range_overlaps(region_span(&target_bytes), region_span(&source_bytes))) return CL_MEM_COPY_OVERLAP;
    if (from.memory && to.memory) return enqueue_copy(queue, type, &from, &to, blocking, events);
    if (from.memory) return enqueue_transfer(queue, type, &from, READS, target_bytes, blocking, events);
    if (to.memory) return enqueue_transfer(queue, type, &to, WRITES, source_bytes, blocking, events);
    return enqueue_host_copy(queue, type, target_bytes, source, blocking, events);
}

cl_int enqueue_pointer_fill(cl_command_queue queue, cl_command_type type, void *address, size_t size,
                            struct blob pattern, struct events events)
{
    struct place place;
    TRY(pointer_place(&place, queue->object.context, address, size));
    TRY(check_pattern(pattern.data, pattern.size, (uintptr_t)address, size));
    return place.memory ? enqueue_fill(queue, type, &place, pattern, events) : CL_INVALID_VALUE;
}
