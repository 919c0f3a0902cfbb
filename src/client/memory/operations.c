#include "client/memory/operations.h"

#include "client/memory/tracking/tracking.h"

/* ---- Reads and writes ---- */

void transfer_set(struct transfer *transfer, const struct place *place, enum direction direction,
                  struct region host)
{
    transfer->place = *place;
    transfer->base.command.payload.direction = direction;
    transfer->base.command.payload.host = host;
    if (direction == TO_HOST) payload_expect(&transfer->base.command.payload);
    access_place(&transfer->base, place, direction == TO_HOST ? READS : WRITES);
}

void transfer_encode(const struct command *command, struct bytes *out)
{
    enum direction direction = command->payload.direction;
    if (direction == NO_TRANSFER)
        marker_encode(command, out);
    else
        place_put_transfer(&((const struct transfer *)command)->place, command->queue->unit,
                           direction == TO_HOST, out);
}

static void become_marker(struct transfer *transfer)
{
    transfer->base.command.payload.direction = NO_TRANSFER;
    FOR_EACH_ACCESS (access, &transfer->base) {
        --*access_count(access);
        access->mode = access->may_change = 0;
        ++*access_count(access);
    }
}

/* The host has tracked memory already, and a worker would send a write straight back. A small one goes there
 * all the same, since it then need not wait here for the commands before it. */
static cl_int transfer_on_host(struct transfer *transfer)
{
    struct command *command = &transfer->base.command;
    const struct payload *payload = &command->payload;
    const struct region own =
        place_in_shadow(&transfer->place, transfer->place.memory->storage->host_pointer);
    if (own.row_bytes != own.size || payload->host.row_bytes != own.size) return CL_SUCCESS;
    if (own.base != payload->host.base) {
        if (own.size <= LARGEST_INLINE) return CL_SUCCESS;
        TRY(tracking_await_turn(command));
        if (!command->prepared) return CL_SUCCESS;
        const bool reads = payload->direction == TO_HOST;
        memmove(reads ? payload->host.base : own.base, reads ? own.base : payload->host.base, own.size);
    }
    become_marker(transfer);
    return CL_SUCCESS;
}

static cl_int prepare_transfer(struct command *command)
{
    struct transfer *transfer = (struct transfer *)command;
    if (command->payload.direction != NO_TRANSFER && transfer->base.stage == UNPLANNED &&
        memory_is_tracked(transfer->place.memory))
        TRY(transfer_on_host(transfer));
    return command->prepared ? coherence_plan(command) : CL_SUCCESS;
}

const struct operation transfer_operation = {"transfer", prepare_transfer, transfer_encode, coherence_settle};

/* ---- Copies ---- */

/* PoCL crashes on a sub-buffer in any copy but a linear one between buffers, so those name its parent. */
static struct place for_copy(struct box_copy *copy, struct place place, bool plain, unsigned mode)
{
    cl_mem memory = place.memory;
    if (!plain && memory->type == CL_MEM_OBJECT_BUFFER && memory_root(memory) != memory) {
        access_range(&copy->base, memory, 0, (struct range){0});
        place.origin.at[0] += memory_origin(memory);
        place.memory = memory_root(memory);
    }
    access_place(&copy->base, &place, mode);
    return place;
}

void copy_set(struct box_copy *copy, const struct place *from, const struct place *to)
{
    copy->extent = memory_is_image(to->memory) ? to->extent : from->extent;
    bool plain = from->memory->type == to->memory->type && copy->extent.at[1] == 1 && copy->extent.at[2] == 1;
    /* Within one buffer, rectangles must agree on their pitches. */
    plain |= from->memory->storage == to->memory->storage &&
             (from->row_pitch != to->row_pitch || from->slice_pitch != to->slice_pitch);
    copy->from = for_copy(copy, *from, plain, READS);
    copy->to = for_copy(copy, *to, plain, WRITES);
}

static void encode_copy(const struct command *command, struct bytes *out)
{
    const struct box_copy *copy = (const struct box_copy *)command;
    WIRE_PUT(out, copy, copy->extent);
    place_put(&copy->from, command->queue->unit, out);
    place_put(&copy->to, command->queue->unit, out);
}

const struct operation copy_operation = {"copy", coherence_plan, encode_copy, coherence_settle};

/* ---- Fills ---- */

void fill_set(struct fill *fill, const struct place *place, struct blob pattern)
{
    fill->place = *place;
    fill->pattern_size = pattern.size;
    memcpy(fill->pattern, pattern.data, pattern.size);
    fill->base.command.admission.arguments = pattern.size;
    access_place(&fill->base, place, WRITES);
}

static void encode_fill(const struct command *command, struct bytes *out)
{
    const struct fill *fill = (const struct fill *)command;
    WIRE_PUT(out, fill, fill->place.extent, {fill->pattern, fill->pattern_size});
    place_put(&fill->place, command->queue->unit, out);
}

const struct operation fill_operation = {"fill", coherence_plan, encode_fill, coherence_settle};

/* ---- Migrations ---- */

void migration_set(struct migration *migration, const cl_mem *objects, cl_uint count,
                   cl_mem_migration_flags flags)
{
    migration->flags = flags;
    migration->base.command.admission.arguments = count * sizeof(uint64_t);
    for (cl_uint i = 0; i < count; i++) {
        /* Pools migrate new buffers like this, and those have no value afterwards either. */
        const struct contents *contents = &objects[i]->storage->contents;
        bool discards = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED &&
                        (contents->written.tree || contents->on_devices.tree);
        access_range(&migration->base, objects[i], discards ? WRITES : READS, memory_range(objects[i]));
    }
}

static void encode_migration(const struct command *command, struct bytes *out)
{
    const struct migration *migration = (const struct migration *)command;
    struct bytes ids = {0};
    size_t count;
    const struct access *accesses = accesses_of(&migration->base, &count);
    for (size_t i = 0; i < count; i++) u64s_put(&ids, id_on(accesses[i].memory, command->queue->unit));
    WIRE_PUT(out, migrate, bytes_blob(&ids), migration->flags);
    out->failed |= ids.failed;
    bytes_free(&ids);
}

const struct operation migration_operation = {"migrate", coherence_plan, encode_migration, coherence_settle};
