#include "client/memory/coherence.h"

#include "client/memory/capacity.h"
#include "client/memory/delivery.h"
#include "client/memory/tracking/tracking.h"
#include "client/memory/verification.h"

/* A sparse rectangle of up to this many rows is tracked row by row, so that the gaps need not move. */
enum { MOST_TRACKED_ROWS = 1024, SPARSE_GAP = 16 << 10 };

static bool has_several_units(const struct memory_command *command)
{
    return command->command.queue->object.context->unit_count > 1;
}

/* ---- Accesses ---- */

void access_range(struct memory_command *command, cl_mem memory, unsigned mode, struct range range)
{
    struct access access = {memory, mode, range, mode & (WRITES | MAY_WRITE), command};
    bytes_put(&command->accesses, &access, sizeof access);
    if (command->accesses.failed) {
        command->command.error = CL_OUT_OF_HOST_MEMORY;
        return;
    }
    object_hold(memory);
    ++*access_count(&access);
}

void access_place(struct memory_command *command, const struct place *place, unsigned mode)
{
    cl_mem memory = place->memory;
    struct region region = place_in_shadow(place, NULL);
    struct range span = region_span(&region);
    size_t rows = region.size / region.row_bytes, run;
    if (memory_is_image(memory->storage)) {
        bool whole = memcmp(&place->extent, &memory->extent, sizeof place->extent) == 0;
        access_range(command, memory, whole ? mode : mode | READS, memory_range(memory->storage));
    } else if (rows == 1) {
        access_range(command, memory, mode, span);
    } else if (has_several_units(command) && rows <= MOST_TRACKED_ROWS &&
               (range_size(span) - region.size) / rows >= SPARSE_GAP) {
        for (size_t at = 0; at < region.size; at += run) {
            size_t start = (uintptr_t)region_at(&region, at, &run);
            access_range(command, memory, mode, (struct range){start, start + run});
        }
    } else {
        access_range(command, memory, mode | READS, span);
    }
}

static cl_int locate(struct access *access, cl_command_queue queue)
{
    struct unit *unit = queue->unit;
    cl_mem storage = access->memory->storage;
    if (!access->mode) return CL_SUCCESS;
    if (storage->keeping == KEPT_ONCE && storage->replicas && storage->replicas->unit != unit) {
        log_error("a pipe can be used on one node and driver only");
        return CL_INVALID_OPERATION;
    }
    struct replica *replica = memory_place(access->memory, unit);
    if (replica && access->memory != storage) replica = memory_place(storage, unit);
    if (!replica) return CL_OUT_OF_HOST_MEMORY;
    replica->device = queue->device;
    if (storage->keeping == KEPT_BY_RANGE) access->replica = replica;
    return CL_SUCCESS;
}

/* ---- Taking turns with other units ---- */

static struct access *claimant(struct interval *claim)
{
    return CONTAINER_OF(claim, struct access, claim);
}

static const struct memory_command *earlier_conflict(const struct access *access)
{
    const struct replica *other;
    LL_FOREACH (access->replica->memory->replicas, other) {
        if (other == access->replica) continue;
        FOR_EACH_OVERLAPPING (each, &other->claims, access->range) {
            const struct access *theirs = claimant(each);
            if (theirs->command->turn < access->command->turn && (access->mode | theirs->mode) & WRITES)
                return theirs->command;
        }
    }
    return NULL;
}

/* A write is claimed until its end. A read is while it waits, so that later writes cannot starve it. */
static void take_turn(struct memory_command *command)
{
    static uint64_t last_turn;
    const struct memory_command *earlier = NULL;
    if (!command->turn) command->turn = ++last_turn;
    FOR_EACH_ACCESS (access, command)
        if (access->replica && !earlier) earlier = earlier_conflict(access);
    FOR_EACH_ACCESS (access, command) {
        if (!access->replica) continue;
        if (!earlier && !(access->mode & WRITES))
            intervals_remove(&access->replica->claims, &access->claim);
        else if (!access->claim.serial)
            intervals_add(&access->replica->claims, &access->claim, access->range);
    }
    command->stage = earlier ? AWAITING_TURN : HAS_TURN;
    if (earlier) command_defer(&command->command, earlier->command.event);
}

/* Once is enough: a kernel that ends later cannot come before this command. */
static void verify(struct memory_command *command)
{
    FOR_EACH_ACCESS (access, command)
        if (access->replica && access->mode & READS)
            verification_precede(&command->command, access->replica, access->range);
    command->stage = VERIFIED;
}

/* ---- Getting the bytes ---- */

/* The newest copy first, so that data which many units need flows along a chain and leaves each of them once.
 */
static struct replica *find_source(const struct replica *to, struct range *range, bool must_have_arrived)
{
    struct replica *replica;
    LL_FOREACH (to->memory->replicas, replica) {
        if (replica == to || !instance_exists(&replica->instance)) continue;
        struct range held = must_have_arrived ? ranges_first_inside(&replica->valid, *range)
                                              : replica_first_held(replica, *range);
        if (range_empty(held) || held.start != range->start) continue;
        *range = held;
        break;
    }
    return replica;
}

/* Starts the delivery of the first part of `missing`, and shortens it to that. A second attempt avoids
 * chains, or two units could go on asking each other for a copy that neither is going to get. */
static cl_int fetch_part(struct replica *to, struct range *missing, const struct command *command)
{
    cl_mem storage = to->memory;
    struct range initial = ranges_first_inside(&storage->contents.shadow.initial, *missing);
    bool is_initial = !range_empty(initial) && initial.start == missing->start;
    struct replica *source = find_source(to, missing, command->retries > 0);
    if (!source && !is_initial && command->retries) source = find_source(to, missing, false);
    if (source) {
        LL_DELETE(storage->replicas, to);
        LL_PREPEND(storage->replicas, to);
        return delivery_move(source, to, *missing) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    }
    if (!is_initial) {
        log_error("a command needs data that was lost with a node or a failed command");
        return CL_OUT_OF_RESOURCES;
    }
    *missing = initial;
    return delivery_upload(to, initial, command->queue) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* A delivery must not land on top of a write that was planned while the unit still had those bytes. */
static bool defer_to_writer(const struct access *access, const struct intervals *claims, struct range missing)
{
    FOR_EACH_OVERLAPPING (each, claims, missing) {
        const struct memory_command *writer = claimant(each)->command;
        if (writer->stage < PLANNED) continue;
        command_defer(&access->command->command, writer->command.event);
        return true;
    }
    return false;
}

static cl_int fetch(const struct access *access)
{
    struct command *command = &access->command->command;
    struct range rest = access->range;
    for (struct range missing; !range_empty(missing = replica_first_missing(access->replica, rest));) {
        if (defer_to_writer(access, &access->replica->claims, missing) ||
            defer_to_writer(access, &access->replica->suspects, missing))
            break;
        TRY(fetch_part(access->replica, &missing, command));
        window_count_delivery(command, range_size(missing));
        rest.start = missing.end;
    }
    return CL_SUCCESS;
}

/* Neither outdated bytes nor a write that may be planned again are anything to build on. */
static void defer_to_unsure_supplies(const struct access *access)
{
    FOR_EACH_OVERLAPPING (each, &access->replica->supplies, access->range) {
        const struct supply *supply = supply_of(each);
        if (supply->outdated || (supply->kind == SUPPLY_WRITE && supply->command->dependencies.deliveries))
            command_defer(&access->command->command, supply->command->event);
    }
}

static void wait_for_supplies(const struct access *access)
{
    FOR_EACH_OVERLAPPING (each, &access->replica->supplies, access->range) {
        const struct supply *supply = supply_of(each);
        dependency_add(&access->command->command, supply->command->event,
                       supply->kind == SUPPLY_MOVE ? ON_DELIVERY : ON_SUCCESS);
    }
}

/* ---- The plan ---- */

static bool add_supply(struct access *access, enum supply_kind kind)
{
    if (!(access->supply = malloc(sizeof *access->supply))) return false;
    replica_add_supply(access->replica, access->supply, &access->command->command, kind, access->range);
    return true;
}

static void drop_supply(struct access *access)
{
    if (!access->supply) return;
    intervals_remove(&access->replica->supplies, &access->supply->interval);
    free(access->supply);
    access->supply = NULL;
}

/* For a command that is planned again, or has ended. */
static void withdraw(struct memory_command *command)
{
    FOR_EACH_ACCESS (access, command) {
        drop_supply(access);
        if (access->may_change && command->stage >= PLANNED)
            access->memory->storage->contents.writers.count--;
        if (access->replica && access->mode & MAY_WRITE && command->stage >= PLANNED)
            intervals_remove(&access->replica->suspects, &access->claim);
    }
    if (command->stage >= PLANNED) command->stage = VERIFIED;
}

static uint64_t plans;

uint64_t coherence_plans(void)
{
    return plans;
}

static void add_writer(struct writers *writers, cl_command_queue queue)
{
    writers->queue = !writers->count++ || writers->queue == queue ? queue : NULL;
    writers->latest = plans;
}

static cl_int announce_writes(struct memory_command *command)
{
    bool noted = true;
    plans++;
    FOR_EACH_ACCESS (access, command) {
        struct replica *replica = access->replica;
        if (access->mode & (WRITES | MAY_WRITE))
            noted &= ranges_add(&access->memory->storage->contents.on_devices, access->range);
        if (access->may_change)
            add_writer(&access->memory->storage->contents.writers, command->command.queue);
        if (replica && access->mode & (WRITES | MAY_WRITE)) replica_expect_write(replica, access->range);
        if (replica && access->mode & MAY_WRITE)
            intervals_add(&replica->suspects, &access->claim, access->range);
        if (replica && access->mode == WRITES && !range_empty(replica_first_missing(replica, access->range)))
            noted &= add_supply(access, SUPPLY_WRITE);
    }
    command->stage = PLANNED;
    return noted ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* Each step may defer the command, which then comes here again. */
cl_int coherence_plan(struct command *base)
{
    struct memory_command *command = (struct memory_command *)base;
    if (command->stage >= PLANNED) withdraw(command);
    TRY(tracking_precede(command));
    if (!base->prepared) return CL_SUCCESS;
    FOR_EACH_ACCESS (access, command) TRY(locate(access, base->queue));
    if (has_several_units(command) && command->stage < HAS_TURN) take_turn(command);
    if (command->stage == HAS_TURN) verify(command);
    FOR_EACH_ACCESS (access, command)
        if (base->prepared && access->replica) defer_to_unsure_supplies(access);
    FOR_EACH_ACCESS (access, command)
        if (base->prepared && access->replica && access->mode & READS) TRY(fetch(access));
    if (!base->prepared) return CL_SUCCESS;
    FOR_EACH_ACCESS (access, command)
        if (access->replica) wait_for_supplies(access);
    return announce_writes(command);
}

static bool promise(struct access *access)
{
    struct intervals *supplies = &access->replica->supplies;
    if (!access->supply && !add_supply(access, SUPPLY_PROMISE)) return false;
    access->supply->kind = SUPPLY_PROMISE;
    /* It waits for the earlier promises that it covers, and so stands for them. */
    for (struct interval *each = intervals_next(supplies, access->range, NULL), *next; each; each = next) {
        next = intervals_next(supplies, access->range, each);
        if (each != &access->supply->interval && supply_of(each)->kind == SUPPLY_PROMISE &&
            range_contains(access->range, each->range))
            intervals_remove(supplies, each);
    }
    return true;
}

bool coherence_promise(struct memory_command *command)
{
    FOR_EACH_ACCESS (access, command)
        if (access->mode & WRITES && (!access->replica || !promise(access))) return false;
    command->stage = PROMISED;
    return true;
}

/* ---- The end ---- */

static bool take_outcome(const struct access *access, cl_int status, bool was_promised)
{
    struct replica *replica = access->replica;
    if (status == CL_COMPLETE && access->mode & WRITES) return replica_take_write(replica, access->range);
    if (status == CL_COMPLETE && access->mode & MAY_WRITE)
        return replica_take_possible_write(replica, access->range);
    if (was_promised && access->mode & WRITES) {
        replica_take_write(replica, access->range);
        replica_invalidate(replica, access->range);
    } else if (status < 0 && access->command->command.ran && access->mode & (WRITES | MAY_WRITE)) {
        replica_take_damage(replica, access->range);
    }
    return true;
}

cl_int coherence_settle(struct command *base, cl_int status)
{
    struct memory_command *command = (struct memory_command *)base;
    bool was_planned = command->stage >= PLANNED, was_promised = command->stage == PROMISED, noted = true;
    withdraw(command);
    tracking_note_end(command, status);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) capacity_note_refusal(base->queue->unit);
    FOR_EACH_ACCESS (access, command) {
        if (!access->replica) continue;
        intervals_remove(&access->replica->claims, &access->claim);
        if (status < 0 && access->mode & READS) replica_abandon_moves(access->replica, access->range);
        if (was_planned && access->may_change) replica_note_change(access->replica, access->range);
        if (was_planned) noted &= take_outcome(access, status, was_promised);
    }
    /* Ahead of need, since what is still unverified when its node dies is lost. */
    FOR_EACH_ACCESS (access, command) {
        struct replica *replica = access->replica;
        if (!replica || replica->suspects.root) continue;
        ranges_free(&replica->spoilt);
        if (replica->unverified.tree && replica->memory->contents.handles) verification_start(replica);
    }
    FOR_EACH_ACCESS (access, command) {
        --*access_count(access);
        object_drop(access->memory);
    }
    bytes_free(&command->accesses);
    return noted || status < 0 ? status : CL_OUT_OF_HOST_MEMORY;
}
