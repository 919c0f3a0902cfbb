#include "client/memory/replica.h"

#include "client/memory/object.h"

#include <sys/param.h>

void replica_free(struct replica *replica)
{
    ranges_free(&replica->valid);
    ranges_free(&replica->unverified);
    ranges_free(&replica->compared);
    ranges_free(&replica->spoilt);
    free(replica);
}

/* ---- What is under way ---- */

void replica_add_supply(struct replica *replica, struct supply *supply, struct command *command,
                        enum supply_kind kind, struct range range)
{
    *supply = (struct supply){.command = command, .kind = kind};
    intervals_add(&replica->supplies, &supply->interval, range);
}

void replica_end_copy(struct replica *replica, struct supply *supply, cl_int status)
{
    struct range range = supply->interval.range;
    intervals_remove(&replica->supplies, &supply->interval);
    replica_note_change(replica, range);
    replica->has_room |= status == CL_COMPLETE;
    if (status == CL_COMPLETE && !supply->outdated && ranges_add(&replica->valid, range))
        shadow_forget_initial(replica->memory, range);
}

void replica_wait_for_copies(const struct replica *replica, struct range range, struct command *command)
{
    FOR_EACH_OVERLAPPING (each, &replica->supplies, range)
        if (supply_is_copy(supply_of(each)))
            dependency_add(command, supply_of(each)->command->event, ON_SUCCESS);
}

void replica_abandon_moves(struct replica *replica, struct range range)
{
    FOR_EACH_OVERLAPPING (each, &replica->supplies, range)
        supply_of(each)->is_abandoned |= supply_of(each)->kind == SUPPLY_MOVE;
}

void replica_expect_write(const struct replica *replica, struct range range)
{
    const struct replica *other;
    LL_FOREACH (replica->memory->replicas, other) {
        if (other == replica) continue;
        FOR_EACH_OVERLAPPING (each, &other->supplies, range)
            supply_of(each)->outdated |= supply_of(each)->is_abandoned;
    }
}

static bool counts(struct interval *interval, bool only_copies)
{
    return !supply_of(interval)->outdated && (!only_copies || supply_is_copy(supply_of(interval)));
}

static struct range first_unsupplied(const struct replica *replica, struct range range, bool only_copies)
{
    FOR_EACH_OVERLAPPING (each, &replica->supplies, range) {
        if (!counts(each, only_copies)) continue;
        if (each->range.start > range.start) return (struct range){range.start, each->range.start};
        range.start = each->range.end;
        if (range_empty(range)) break;
    }
    return range;
}

struct range replica_first_held(const struct replica *replica, struct range within)
{
    struct range valid = ranges_first_inside(&replica->valid, within);
    struct range held = {range_empty(valid) ? within.end : valid.start, within.end};
    FOR_EACH_OVERLAPPING (each, &replica->supplies, ((struct range){within.start, held.start})) {
        if (!counts(each, true)) continue;
        held.start = MAX(each->range.start, within.start);
        break;
    }
    FOR_EACH_OUTSIDE (gap, &replica->valid, held) {
        struct range lacking = first_unsupplied(replica, gap, true);
        if (!range_empty(lacking)) return (struct range){held.start, lacking.start};
    }
    return held;
}

struct range replica_first_missing(const struct replica *replica, struct range within)
{
    FOR_EACH_OUTSIDE (gap, &replica->valid, within) {
        FOR_EACH_INSIDE (part, &replica->memory->contents.written, gap) {
            struct range missing = first_unsupplied(replica, part, false);
            if (!range_empty(missing)) return missing;
        }
    }
    return (struct range){0, 0};
}

/* ---- What has ended ---- */

/* Without memory for the records, it is safer to forget all. */
void replica_invalidate(struct replica *replica, struct range range)
{
    if (!ranges_remove(&replica->valid, range)) ranges_free(&replica->valid);
    ranges_remove(&replica->unverified, range);
    ranges_remove(&replica->compared, range);
    ranges_remove(&replica->spoilt, range);
}

bool replica_take_write(struct replica *replica, struct range range)
{
    cl_mem storage = replica->memory;
    struct replica *other;
    storage->contents.version++;
    replica->has_room = true;
    LL_FOREACH (storage->replicas, other) {
        if (other == replica) continue;
        replica_invalidate(other, range);
        FOR_EACH_OVERLAPPING (each, &other->supplies, range)
            supply_of(each)->outdated |= supply_is_copy(supply_of(each));
    }
    return ranges_add(&replica->valid, range) && ranges_add(&storage->contents.written, range) &&
           shadow_forget_initial(storage, range);
}

void replica_assume_write(struct replica *replica, struct range range)
{
    FOR_EACH_INSIDE (part, &replica->valid, range) replica_take_write(replica, part);
}

/* Bytes that had no value before have one here now, if they have any. Spoilt ones are like no other copy, so
 * no digest could tell what the kernel has done to them. */
bool replica_take_possible_write(struct replica *replica, struct range range)
{
    bool noted = ranges_add(&replica->unverified, range);
    FOR_EACH_OUTSIDE (part, &replica->memory->contents.written, range)
        noted &= replica_take_write(replica, part);
    FOR_EACH_INSIDE (part, &replica->spoilt, range)
        FOR_EACH_OUTSIDE (unreplaced, &replica->valid, part) noted &= replica_take_write(replica, unreplaced);
    if (!noted) replica_assume_write(replica, range);
    return noted;
}

static void assume_possible_writes(struct replica *replica, struct range range)
{
    FOR_EACH_INSIDE (part, &replica->unverified, range) replica_assume_write(replica, part);
    FOR_EACH_INSIDE (part, &replica->compared, range) replica_assume_write(replica, part);
}

void replica_give_up_unverified(struct replica *replica)
{
    assume_possible_writes(replica, memory_range(replica->memory));
    ranges_free(&replica->unverified);
    ranges_free(&replica->compared);
}

static void give_way(struct replica *replica, struct range range)
{
    FOR_EACH_INSIDE (part, &replica->valid, range) {
        replica_invalidate(replica, part);
        if (replica->suspects.root && !ranges_add(&replica->spoilt, part)) replica_take_write(replica, part);
    }
}

void replica_take_damage(struct replica *replica, struct range range)
{
    const struct replica *other;
    /* Where an earlier kernel may have written here, the other copies are no substitute. */
    assume_possible_writes(replica, range);
    LL_FOREACH (replica->memory->replicas, other) {
        if (other == replica || !instance_exists(&other->instance)) continue;
        FOR_EACH_INSIDE (part, &other->valid, range) give_way(replica, part);
    }
}
