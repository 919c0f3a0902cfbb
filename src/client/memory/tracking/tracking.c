#include "client/memory/tracking/tracking.h"

#include "client/memory/placement.h"
#include "client/memory/tracking/collect.h"
#include "client/memory/tracking/push.h"

/* An attachment of the command's event. */
struct progress {
    bool has_followed, has_scanned, is_writer;
    bool knows_end;
    uint64_t end; /* the latest when its turn came */
    struct memory_command *command;
    struct progress *prev, *next; /* among the writers */
};

static const struct attachment_type progress_type = {sizeof(struct progress)};

static struct progress *writers;

bool tracking_has_writer(const struct command *command)
{
    const struct progress *progress = object_attachment(command->event, &progress_type);
    return progress && progress->is_writer;
}

/* ---- What it uses ---- */

static bool uses_tracked(const struct access *access)
{
    return access->mode && memory_is_tracked(access->memory);
}

/* The first from there on that the command reaches without naming it. */
static struct tracked *next_reached(const struct memory_command *command, struct tracked *tracked)
{
    for (; tracked; tracked = tracked->next) {
        const struct placement *placement = placement_of(tracked->storage);
        const struct unit *unit = command->command.queue->unit;
        if (placement->kind & command->reach && placement_is_addressable(placement, unit) &&
            (!placement->decider || twin_on(tracked, unit)))
            break;
    }
    return tracked;
}

static struct tracked *first_reached(const struct memory_command *command)
{
    if (!(command->reach & (ALLOCATION_HOST | ALLOCATION_SHARED))) return NULL;
    return next_reached(command, tracked_allocations(command->command.queue->object.context));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `tracked` is declared
#define FOR_EACH_REACHED(tracked, command)                          \
    for (struct tracked *tracked = first_reached(command); tracked; \
         tracked = next_reached(command, tracked->next))
// NOLINTEND(bugprone-macro-parentheses)

static bool uses_any(const struct memory_command *command)
{
    FOR_EACH_ACCESS (access, command)
        if (uses_tracked(access)) return true;
    return first_reached(command) != NULL;
}

static bool has_tracked_payload(const struct command *command)
{
    return tracked_any() && command->payload.direction != NO_TRANSFER &&
           page_watches_overlap(region_span(&command->payload.host));
}

/* ---- Earlier commands ---- */

static cl_int follow_predecessors(struct command *command)
{
    struct bytes list = {0};
    dependencies_put_events(command, &list);
    const cl_event *events = (const cl_event *)(void *)list.data;
    const size_t count = list.size / sizeof(cl_event);
    const cl_int status = list.failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
    collect_anticipate(events, count);
    for (size_t i = 0; i < count; i++) command_defer(command, events[i]);
    bytes_free(&list);
    return status;
}

/* What it waits for on other units has ended by now. */
static cl_int await_changes(struct command *command, struct progress *progress, const struct unit *except)
{
    if (!progress->knows_end) progress->end = collect_latest_end(command->queue->object.context);
    progress->knows_end = true;
    return collect_precede(command, progress->end, except);
}

cl_int tracking_await_turn(struct command *command)
{
    struct progress *progress = object_attach(command->event, &progress_type);
    if (!progress) return CL_OUT_OF_HOST_MEMORY;
    if (!progress->has_followed) TRY(follow_predecessors(command));
    progress->has_followed = true;
    return command->prepared ? await_changes(command, progress, NULL) : CL_SUCCESS;
}

/* ---- Buffers that another kind of device is about to use ---- */

static const struct memory_command *any_writer_of(cl_mem storage)
{
    const struct progress *writer;
    DL_FOREACH (writers, writer)
        FOR_EACH_ACCESS (access, writer->command)
            if (access->may_change && access->memory->storage == storage) return writer->command;
    return NULL;
}

static cl_int give_up_buffers(struct memory_command *command)
{
    struct command *base = &command->command;
    if (driver_works_in_place(base->queue->unit->driver)) return CL_SUCCESS;
    FOR_EACH_ACCESS (access, command) {
        cl_mem storage = access->memory->storage;
        if (!uses_tracked(access) || memory_is_allocation(storage)) continue;
        const struct memory_command *writer = any_writer_of(storage);
        if (writer) command_defer(base, writer->command.event);
        if (base->prepared && tracked_of(storage)) TRY(collect_precede(base, UINT64_MAX, NULL));
        if (!base->prepared) break;
        TRY(tracked_give_up(storage));
    }
    return CL_SUCCESS;
}

/* ---- The host's changes ---- */

/* A read that has left may yet bring some of the bytes. */
static void defer_to_filling(struct command *command, cl_mem storage, struct range range)
{
    const uintptr_t base = (uintptr_t)storage->host_pointer;
    const struct command *read = payloads_first_filling((struct range){base + range.start, base + range.end});
    if (read && command->prepared) command_defer(command, read->event);
}

static cl_int place_and_scan(struct memory_command *command, struct page_scan *scan)
{
    struct unit *unit = command->command.queue->unit;
    struct twin *twin;
    FOR_EACH_REACHED (tracked, command) {
        TRY(twin_place(&twin, tracked->storage, unit));
        page_scan_add(scan, &tracked->watch, memory_range(tracked->storage));
    }
    FOR_EACH_ACCESS (access, command) {
        cl_mem storage = access->memory->storage;
        if (!uses_tracked(access)) continue;
        TRY(twin_place(&twin, storage, unit));
        const struct placement *placement = placement_of(storage);
        if (!placement || !(placement->kind & command->reach))
            page_scan_add(scan, &tracked_of(storage)->watch, access->range);
    }
    return CL_SUCCESS;
}

static cl_int find_changes(struct memory_command *command)
{
    struct page_scan scan = {0};
    FOR_EACH_REACHED (tracked, command)
        defer_to_filling(&command->command, tracked->storage, memory_range(tracked->storage));
    FOR_EACH_ACCESS (access, command)
        if (uses_tracked(access)) defer_to_filling(&command->command, access->memory->storage, access->range);
    if (!command->command.prepared) return CL_SUCCESS;
    const cl_int status = place_and_scan(command, &scan);
    page_scan_finish(&scan);
    return status;
}

static cl_int push_part(struct command *command, const struct tracked *tracked, struct range range)
{
    struct twin *twin = twin_on(tracked, command->queue->unit);
    if (!twin || !command->prepared) return CL_SUCCESS;
    return twin->error ? twin->error : push_changes(command, twin, range);
}

static cl_int push_all(struct memory_command *command)
{
    FOR_EACH_REACHED (tracked, command)
        TRY(push_part(&command->command, tracked, memory_range(tracked->storage)));
    FOR_EACH_ACCESS (access, command)
        if (uses_tracked(access))
            TRY(push_part(&command->command, tracked_of(access->memory->storage), access->range));
    if (command->command.prepared) push_precede(&command->command);
    return CL_SUCCESS;
}

/* ---- A command ---- */

static bool may_write(const struct memory_command *command)
{
    FOR_EACH_ACCESS (access, command)
        if (uses_tracked(access) && access->may_change) return true;
    return first_reached(command) != NULL;
}

static cl_int bring_up_to_date(struct memory_command *command, struct progress *progress)
{
    struct command *base = &command->command;
    TRY(await_changes(base, progress, base->queue->unit));
    if (base->prepared && !progress->has_scanned) TRY(find_changes(command));
    if (!base->prepared) return CL_SUCCESS;
    progress->has_scanned = true;
    TRY(push_all(command));
    if (!base->prepared || progress->is_writer || !may_write(command)) return CL_SUCCESS;
    if (!collect_add_writer(base->queue->unit)) return CL_OUT_OF_HOST_MEMORY;
    progress->is_writer = true;
    progress->command = command;
    DL_APPEND(writers, progress);
    return CL_SUCCESS;
}

/* Without writers on its unit, none is among the commands that it comes after. */
static cl_int precede_payload(struct command *command)
{
    struct progress *progress = object_attach(command->event, &progress_type);
    if (!progress) return CL_OUT_OF_HOST_MEMORY;
    progress->has_followed |= !collect_has_writers(command->queue->unit);
    return tracking_await_turn(command);
}

cl_int tracking_precede(struct memory_command *command)
{
    struct command *base = &command->command;
    if (has_tracked_payload(base)) TRY(precede_payload(base));
    if (!base->prepared || !uses_any(command)) return CL_SUCCESS;
    TRY(give_up_buffers(command));
    if (!base->prepared || !uses_any(command)) return CL_SUCCESS;
    struct progress *progress = object_attach(base->event, &progress_type);
    return progress ? bring_up_to_date(command, progress) : CL_OUT_OF_HOST_MEMORY;
}

static void note_change(cl_mem storage, struct range range, const struct unit *unit)
{
    const struct twin *twin = twin_on(tracked_of(storage), unit);
    if (twin) twin_note_change(twin, range, true, false);
}

void tracking_note_end(struct memory_command *command, cl_int status)
{
    struct progress *progress = writers ? object_attachment(command->command.event, &progress_type) : NULL;
    struct unit *unit = command->command.queue->unit;
    const bool has_run = status == CL_COMPLETE || command->command.ran;
    if (!progress || !progress->is_writer) return;
    DL_DELETE(writers, progress);
    collect_end_writer(unit, has_run);
    if (!has_run || !unit->node->escort) return;
    FOR_EACH_REACHED (tracked, command) note_change(tracked->storage, memory_range(tracked->storage), unit);
    FOR_EACH_ACCESS (access, command)
        if (uses_tracked(access) && access->may_change)
            note_change(access->memory->storage, access->range, unit);
}
