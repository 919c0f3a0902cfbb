#include "client/memory/tracking/collect.h"

#include "client/memory/tracking/push.h"

#include <sys/param.h>

/* A unit's. */
struct source {
    struct unit *unit;
    uint64_t *latest_end; /* of the context */
    size_t writers;
    uint64_t last_end, scanned, collected; /* up to which ends the worker has looked, and we have all */
    cl_int loss;                           /* until a wait has reported it */
    struct collect *collects;
};

struct collect {
    struct command command;
    struct source *source;
    bool scans, has_more;
    bool is_prompt; /* it waits for no other command */
    struct collect *prev, *next;
};

/* A context's. */
struct sources {
    uint64_t latest_end;
    struct source *all;
};

static void free_sources(void *state)
{
    free(((struct sources *)state)->all);
}

static const struct attachment_type sources_type = {sizeof(struct sources), free_sources};

/* NULL before the context's first writer. */
static struct source *sources_of(cl_context context)
{
    const struct sources *sources = object_attachment(context, &sources_type);
    return sources ? sources->all : NULL;
}

static struct source *source_of(const struct unit *unit)
{
    struct source *all = sources_of(unit->context);
    return all ? &all[unit->index] : NULL;
}

static bool is_behind(const struct source *source, uint64_t end)
{
    return source->collected < MIN(source->last_end, end);
}

/* ---- The operation ---- */

static void encode_collect(const struct command *command, struct bytes *out)
{
    WIRE_PUT(out, collect, ((const struct collect *)command)->scans,
             (uint32_t)changes_per_message(command->queue->unit));
}

/* What it finds while kernels run depends on their timing. So a replay is told the result, and checks it
 * where no kernel was running. */
static void note_for_replay(const struct collect *collect, struct blob data)
{
    const struct source *source = collect->source;
    struct unit *unit = source->unit;
    const enum agreement_check check = source->writers ? CHECK_NOTHING
                                       : collect->has_more || source->last_end > source->scanned ? CHECK_BYTES
                                                                                                 : CHECK_ALL;
    struct bytes *request = REQUEST(agree, id_on(unit->context, unit), check, data);
    escort_handlers.replay_only(unit->node->escort, collect->command.event->object.id,
                                request->failed ? (struct blob){0} : bytes_blob(request));
    bytes_free(request);
}

/* The program may have released a storage meanwhile. */
static bool merge(const struct unit *unit, const struct wire_changes *changes)
{
    struct twin *twin = twin_by_id(changes->twin);
    if (!twin) return true;
    if (twin->unit != unit || !twin->pair.twin || !changes_apply(&twin->pair, changes->bytes)) return false;
    if (unit->node->escort) twin_note_change(twin, changes_hull(changes->bytes), false, true);
    return true;
}

static bool take_changes(struct command *command, struct blob data)
{
    struct collect *collect = (struct collect *)command;
    struct source *source = collect->source;
    struct cursor in = cursor_over(data);
    struct wire_collected collected;
    if (!wire_get_collected(&in, &collected)) return false;
    for (struct wire_changes changes; wire_get_changes(&in, &changes);)
        if (!merge(source->unit, &changes)) return false;
    collect->has_more = collected.has_more;
    if (collect->scans) source->scanned = *source->latest_end;
    if (!collect->has_more) source->collected = source->scanned;
    if (source->unit->node->escort) note_for_replay(collect, data);
    return !in.left && !in.failed;
}

static void take_loss(struct source *source, cl_int status)
{
    if (!is_behind(source, UINT64_MAX)) return;
    source->collected = source->scanned = *source->latest_end;
    source->loss = status == CL_OUT_OF_HOST_MEMORY ? status : CL_OUT_OF_RESOURCES;
    if (!client_ending())
        log_error("node %s: what kernels have written to the host's memory is lost",
                  source->unit->node->name.text);
}

static cl_int end_collect(struct command *command, cl_int status);

/* The caller launches it. NULL when memory has run out. */
static struct collect *collect_new(struct source *source, bool scans)
{
    static const struct operation operation = {"changes to the host", NULL, encode_collect, end_collect,
                                               take_changes};
    struct unit *unit = source->unit;
    struct collect *collect = command_new(
        &operation, sizeof *collect, queue_for_service(unit, unit->first_device), CL_COMMAND_READ_BUFFER);
    if (!collect) return NULL;
    collect->source = source;
    collect->scans = scans;
    collect->command.quiet = true;
    collect->command.flags |= COMMAND_AWAITED;
    DL_APPEND(source->collects, collect);
    return collect;
}

/* NULL, with the loss noted, when memory has run out. */
static struct collect *start_prompt(struct source *source, bool scans)
{
    struct collect *collect = collect_new(source, scans);
    if (!collect) {
        take_loss(source, CL_OUT_OF_HOST_MEMORY);
        return NULL;
    }
    collect->is_prompt = true;
    command_launch(&collect->command);
    return collect;
}

/* Each that is full brings two more, up to the window. */
static void ask_for_more(struct source *source)
{
    const struct collect *each;
    size_t count = 0;
    DL_FOREACH (source->collects, each) count += each->is_prompt;
    for (size_t i = count; i < MIN(count + 2, CHANGES_WINDOW); i++) start_prompt(source, false);
}

static cl_int end_collect(struct command *command, cl_int status)
{
    struct collect *collect = (struct collect *)command;
    struct source *source = collect->source;
    DL_DELETE(source->collects, collect);
    if (status < 0 && collect->is_prompt) take_loss(source, status);
    if (status == CL_COMPLETE && collect->has_more && is_behind(source, source->scanned))
        ask_for_more(source);
    return status;
}

/* The end of one that needs no other command to end first. NULL after a loss. */
static cl_event next_news(struct source *source)
{
    struct collect *collect;
    DL_FOREACH (source->collects, collect)
        if (dependencies_have_ended(&collect->command)) break;
    if (!collect) collect = start_prompt(source, true);
    return collect ? collect->command.event : NULL;
}

/* ---- Writers ---- */

bool collect_add_writer(struct unit *unit)
{
    cl_context context = unit->context;
    struct sources *sources = object_attach(context, &sources_type);
    if (sources && !sources->all && (sources->all = calloc(context->unit_count, sizeof *sources->all)))
        for (unsigned i = 0; i < context->unit_count; i++)
            sources->all[i] = (struct source){&context->units[i], &sources->latest_end};
    if (!sources || !sources->all) return false;
    source_of(unit)->writers++;
    return true;
}

void collect_end_writer(struct unit *unit, bool has_run)
{
    struct source *source = source_of(unit);
    source->writers--;
    if (has_run) source->last_end = ++*source->latest_end;
}

bool collect_has_writers(const struct unit *unit)
{
    const struct source *source = source_of(unit);
    return source && source->writers;
}

uint64_t collect_latest_end(cl_context context)
{
    const struct source *all = sources_of(context);
    return all ? *all->latest_end : 0;
}

/* ---- Waiting ---- */

bool collect_may_be_needed(cl_context context)
{
    return tracked_any() && sources_of(context);
}

bool collect_is_due(cl_context context)
{
    const struct source *all = tracked_any() ? sources_of(context) : NULL;
    for (unsigned i = 0; all && i < context->unit_count; i++)
        if (is_behind(&all[i], UINT64_MAX) || all[i].loss) return true;
    return false;
}

static void anticipate_on(struct source *source, const cl_event *events, size_t count)
{
    struct collect *collect = NULL;
    if (!source->writers && !is_behind(source, UINT64_MAX)) return;
    for (size_t i = 0; i < count; i++) {
        if (!events[i]->command || events[i]->queue->unit != source->unit) continue;
        if (!collect && !(collect = collect_new(source, true))) return;
        dependency_add(&collect->command, events[i], ON_SUCCESS);
    }
    if (collect) command_launch(&collect->command);
}

void collect_anticipate(const cl_event *events, size_t count)
{
    cl_context context = count ? events[0]->object.context : NULL;
    if (!context || !collect_may_be_needed(context)) return;
    for (unsigned i = 0; i < context->unit_count; i++) anticipate_on(&sources_of(context)[i], events, count);
    commands_resume();
}

static cl_int take_reported_loss(struct source *source)
{
    const cl_int loss = source->loss;
    source->loss = CL_SUCCESS;
    return loss;
}

static void await_source(struct source *source, uint64_t end)
{
    for (cl_event news; is_behind(source, end) && (news = next_news(source));) {
        object_hold(news);
        commands_advance();
        event_await(news);
        object_drop(news);
    }
}

void collect_await_quietly(cl_context context)
{
    if (!collect_may_be_needed(context)) return;
    struct source *all = sources_of(context);
    const uint64_t end = *all->latest_end;
    for (unsigned i = 0; i < context->unit_count; i++)
        if (is_behind(&all[i], end)) next_news(&all[i]);
    for (unsigned i = 0; i < context->unit_count; i++) await_source(&all[i], end);
}

cl_int collect_await(cl_context context)
{
    cl_int status = CL_SUCCESS;
    if (!collect_may_be_needed(context)) return status;
    collect_await_quietly(context);
    for (struct source *each = sources_of(context); each < sources_of(context) + context->unit_count; each++)
        if (each->loss) status = take_reported_loss(each);
    return status;
}

cl_int collect_precede(struct command *command, uint64_t end, const struct unit *except)
{
    cl_context context = command->queue->object.context;
    struct source *all = sources_of(context);
    for (unsigned i = 0; all && i < context->unit_count; i++) {
        if (all[i].unit == except) continue;
        cl_event news = is_behind(&all[i], end) ? next_news(&all[i]) : NULL;
        TRY(take_reported_loss(&all[i]));
        if (news) command_defer(command, news);
    }
    return CL_SUCCESS;
}
