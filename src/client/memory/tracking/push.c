#include "client/memory/tracking/push.h"

#include <sys/param.h>

struct patch {
    struct command command;
    cl_mem storage;
    uint64_t twin, serial;
    struct patch *prev, *next;
    size_t size;
    uint8_t changes[];
};

/* A unit's patches that have not ended, as an attachment of its service queue. */
struct under_way {
    struct patch *patches;
    size_t weight;
};

static const struct attachment_type under_way_type = {sizeof(struct under_way)};

size_t changes_per_message(const struct unit *unit)
{
    const size_t room = fact_number(unit->driver->facts, FACT_MOST_QUEUED) / 8 / CHANGES_WINDOW;
    return MAX(MIN(room, LARGEST_CHANGES), CHANGES_BLOCK);
}

static size_t weight_of(const struct patch *patch)
{
    return COMMAND_OVERHEAD + patch->size;
}

static void encode_patch(const struct command *command, struct bytes *out)
{
    const struct patch *patch = (const struct patch *)command;
    WIRE_PUT(out, patch, 0);
    WIRE_PUT(out, changes, patch->twin, {patch->changes, patch->size});
}

/* The twin has taken the changes already, so after a failure it is of no use. */
static cl_int end_patch(struct command *command, cl_int status)
{
    struct patch *patch = (struct patch *)command;
    struct under_way *under_way = object_attachment(command->queue, &under_way_type);
    struct twin *twin = twin_by_id(patch->twin);
    DL_DELETE(under_way->patches, patch);
    under_way->weight -= weight_of(patch);
    if (twin && status < 0 && twin->serial == patch->serial) twin->error = CL_OUT_OF_RESOURCES;
    if (twin && twin->unit->node->escort)
        twin_note_change(twin, changes_hull((struct blob){patch->changes, patch->size}), true, true);
    object_drop(patch->storage);
    return status;
}

/* Each follows the one before, so a command need only wait for the last. */
static cl_int send_patch(cl_command_queue queue, struct under_way *under_way, struct twin *twin,
                         const struct bytes *changes)
{
    static const struct operation operation = {"changes to the device", .encode = encode_patch,
                                               .end = end_patch};
    struct patch *patch = changes->failed ? NULL
                                          : command_new(&operation, sizeof *patch + changes->size, queue,
                                                        CL_COMMAND_WRITE_BUFFER);
    if (!patch) return twin->error = CL_OUT_OF_HOST_MEMORY;
    patch->storage = object_hold(twin->storage);
    patch->twin = twin->id;
    patch->serial = twin->serial;
    patch->size = changes->size;
    memcpy(patch->changes, changes->data, changes->size);
    patch->command.quiet = true;
    if (under_way->patches)
        dependency_add(&patch->command, under_way->patches->prev->command.event, ON_SUCCESS);
    DL_APPEND(under_way->patches, patch);
    under_way->weight += weight_of(patch);
    command_launch(&patch->command);
    return CL_SUCCESS;
}

cl_int push_changes(struct command *command, struct twin *twin, struct range within)
{
    static struct bytes changes;
    if (!ranges_overlap(&twin->suspects, within)) return CL_SUCCESS;
    cl_command_queue queue = queue_for_service(twin->unit, twin->unit->first_device);
    struct under_way *under_way = queue ? object_attach(queue, &under_way_type) : NULL;
    const size_t enough = changes_per_message(twin->unit);
    if (!under_way) return CL_OUT_OF_HOST_MEMORY;
    while (ranges_overlap(&twin->suspects, within) && under_way->weight < CHANGES_WINDOW * enough) {
        if (changes.failed) bytes_free(&changes);
        changes.size = 0;
        changes_find(&twin->pair, &twin->suspects, within, enough, &changes);
        if (changes.size || changes.failed) TRY(send_patch(queue, under_way, twin, &changes));
    }
    if (ranges_overlap(&twin->suspects, within)) command_defer(command, under_way->patches->command.event);
    return CL_SUCCESS;
}

void push_precede(struct command *command)
{
    struct unit *unit = command->queue->unit;
    cl_command_queue queue = queue_for_service(unit, unit->first_device);
    const struct under_way *under_way = queue ? object_attachment(queue, &under_way_type) : NULL;
    if (under_way && under_way->patches)
        dependency_add(command, under_way->patches->prev->command.event, ON_SUCCESS);
}
