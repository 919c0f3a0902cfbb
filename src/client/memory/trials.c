#include "client/memory/trials.h"

#include "client/memory/operations.h"

#define KNOWN_FLAGS (DEVICE_ACCESS_FLAGS | HOST_ACCESS_FLAGS | HOST_POINTER_FLAGS)

enum { SCRATCH_SIZE = 64 };

struct trial {
    enum { BUFFER, SUB_BUFFER, SUB_BUFFER_IN_USE, PIPE } kind;
    cl_uint unused; /* so that the key has no padding */
    cl_mem_flags flags;
    size_t amount;       /* a buffer's size, a sub-buffer's offset or a pipe's packet size */
    cl_device_id device; /* for a use */
    struct unit *unit;
};

static cl_int make_and_release(const struct trial *trial)
{
    struct unit *unit = trial->unit;
    uint64_t id = object_reserve_id(), context = id_on(unit->context, unit);
    struct bytes *request = trial->kind == PIPE
                                ? REQUEST(make_pipe, id, context, trial->flags, (uint32_t)trial->amount, 1)
                                : REQUEST(make_buffer, id, context, trial->flags, trial->amount);
    cl_int status = node_ask(unit->node, request, NULL);
    NODE_TELL(unit->node, release, id);
    return status;
}

static cl_int read_a_byte(cl_mem buffer, const struct trial *trial)
{
    uint8_t byte;
    struct transfer *read =
        command_new(&transfer_operation, sizeof *read, queue_for_service(trial->unit, trial->device),
                    CL_COMMAND_READ_BUFFER);
    if (!read) return CL_OUT_OF_HOST_MEMORY;
    struct place place = place_linear(buffer, 0, sizeof byte);
    transfer_set(read, &place, TO_HOST, region_linear(&byte, sizeof byte));
    return command_close(&read->base.command, true, (struct events){0});
}

static cl_int try_sub_buffer(const struct trial *trial)
{
    cl_mem parent = memory_new(trial->unit->context, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_WRITE,
                               trial->amount + SCRATCH_SIZE);
    cl_mem part =
        parent ? memory_new_view(parent, parent->type, trial->flags, trial->amount, SCRATCH_SIZE) : NULL;
    cl_int status = part ? memory_place_checked(part, trial->unit, WAIT_ALWAYS) : CL_OUT_OF_HOST_MEMORY;
    if (!status && trial->kind == SUB_BUFFER_IN_USE) status = read_a_byte(part, trial);
    object_drop(part);
    object_drop(parent);
    return status;
}

static cl_int verdict_on(struct trial trial)
{
    struct memo **memos = &trial.unit->context->object.memos;
    const struct memo *known = memo_find(*memos, BLOB_OF(trial));
    if (known) return known->status;
    TRY(unit_bind(trial.unit));
    cl_int status =
        trial.kind == BUFFER || trial.kind == PIPE ? make_and_release(&trial) : try_sub_buffer(&trial);
    if (!is_lack_of_room(status)) memo_put(memos, BLOB_OF(trial), status, (struct blob){0});
    return status;
}

/* A live unit's refusal says more than a lost one's. */
static cl_int verdict_of_any(cl_context context, struct trial trial)
{
    cl_int refusal = NODE_LOST;
    for (trial.unit = context->units; trial.unit < context->units + context->unit_count; trial.unit++) {
        cl_int status = verdict_on(trial);
        if (status == CL_SUCCESS) return status;
        if (refusal == NODE_LOST) refusal = status;
    }
    return refusal;
}

cl_int trial_of_buffer(cl_context context, cl_mem_flags flags, size_t size)
{
    bool fits = false;
    for (cl_uint i = 0; i < context->device_count; i++)
        fits |= size <= context->devices[i]->largest_allocation;
    if (fits && !(flags & ~(cl_mem_flags)KNOWN_FLAGS)) return CL_SUCCESS;
    return verdict_of_any(context,
                          (struct trial){BUFFER, .flags = flags, .amount = fits ? SCRATCH_SIZE : size});
}

/* The least offset that is aligned just as well. */
static size_t alignment_of(size_t offset)
{
    return offset & -offset;
}

cl_int trial_of_sub_buffer(cl_context context, cl_mem_flags flags, size_t offset)
{
    bool aligned = false;
    for (cl_uint i = 0; i < context->device_count; i++)
        aligned |= offset % context->devices[i]->base_alignment == 0;
    flags &= ~(cl_mem_flags)KNOWN_FLAGS;
    if (aligned && !flags) return CL_SUCCESS;
    return verdict_of_any(
        context, (struct trial){SUB_BUFFER, .flags = flags, .amount = aligned ? 0 : alignment_of(offset)});
}

cl_int trial_of_offset_on_driver(cl_command_queue queue, size_t offset)
{
    return verdict_on((struct trial){SUB_BUFFER_IN_USE, .amount = alignment_of(offset),
                                     .device = queue->device, .unit = queue->unit});
}

cl_int trial_of_pipe(cl_context context, cl_mem_flags flags, cl_uint packet_size)
{
    bool fits = false;
    for (cl_uint i = 0; i < context->device_count; i++)
        fits |= packet_size <= device_number(context->devices[i], CL_DEVICE_PIPE_MAX_PACKET_SIZE);
    if (fits && !(flags & ~(cl_mem_flags)(CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS))) return CL_SUCCESS;
    return verdict_of_any(context, (struct trial){PIPE, .flags = flags, .amount = packet_size});
}
