#include "client/memory/verification.h"

#include "client/memory/place.h"

#include <sys/param.h>

/* A storage's. */
struct verification {
    struct intervals comparisons;
    struct memo *digests; /* of ranges on which two units have agreed */
    uint64_t version;     /* of the contents, for which those hold */
};

enum side { SUSPECT, WITNESS };

struct comparison {
    struct object object;
    struct interval interval; /* until it is concluded */
    struct replica *suspect;
    cl_event concluded;
    uint64_t version, digests[2];
    unsigned pending;
    bool is_disputed; /* the witness may have written, too */
};

struct digest {
    struct command command;
    struct comparison *comparison;
    struct replica *replica;
};

static void destroy_verification(void *state)
{
    memos_free(&((struct verification *)state)->digests);
}

static const struct attachment_type verification_type = {sizeof(struct verification), destroy_verification};

/* NULL when memory has run out. */
static struct verification *verification_of(cl_mem storage)
{
    struct verification *verification = object_attach(storage, &verification_type);
    if (verification && verification->version != storage->contents.version) {
        memos_free(&verification->digests);
        verification->version = storage->contents.version;
    }
    return verification;
}

/* ---- One comparison ---- */

/* A later kernel's comparison may still be about some of the bytes. Where memory has run out, they stay in
 * doubt.
 */
static void end_doubt(const struct verification *verification, struct replica *suspect, struct range range)
{
    FOR_EACH_OVERLAPPING (each, &verification->comparisons, range) {
        if (CONTAINER_OF(each, struct comparison, interval)->suspect != suspect) continue;
        if (each->range.start > range.start)
            ranges_remove(&suspect->compared, (struct range){range.start, each->range.start});
        range.start = MAX(range.start, each->range.end);
        if (range.start >= range.end) return;
    }
    ranges_remove(&suspect->compared, range);
}

/* The verdict is not about bytes that a write elsewhere has replaced meanwhile. */
static void conclude(struct comparison *comparison, bool has_digests)
{
    struct verification *verification = verification_of(comparison->suspect->memory);
    struct range range = comparison->interval.range;
    if (!has_digests || comparison->digests[SUSPECT] != comparison->digests[WITNESS]) {
        if (has_digests && comparison->is_disputed)
            log_warning(
                "a buffer has changed while kernels on two nodes had it as 'const'; node %s's copy stays",
                comparison->suspect->unit->node->name.text);
        FOR_EACH_INSIDE (part, &comparison->suspect->compared, range)
            replica_assume_write(comparison->suspect, part);
    } else if (comparison->version == verification->version) {
        memo_put(&verification->digests, BLOB_OF(range), CL_SUCCESS, BLOB_OF(comparison->digests[SUSPECT]));
    }
    intervals_remove(&verification->comparisons, &comparison->interval);
    end_doubt(verification, comparison->suspect, range);
    event_set_status(comparison->concluded, CL_COMPLETE);
}

static void encode_digest(const struct command *command, struct bytes *out)
{
    const struct digest *digest = (const struct digest *)command;
    struct place place = place_of_range(digest->replica->memory, digest->comparison->interval.range);
    WIRE_PUT(out, digest, place.extent);
    place_put(&place, command->queue->unit, out);
}

static cl_int end_digest(struct command *command, cl_int status)
{
    struct comparison *comparison = ((struct digest *)command)->comparison;
    if ((--comparison->pending == 0 || status < 0) && !event_has_ended(comparison->concluded))
        conclude(comparison, status == CL_COMPLETE);
    object_drop(comparison);
    return status;
}

static bool start_digest(struct comparison *comparison, struct replica *replica, enum side side)
{
    static const struct operation operation = {"digest", .encode = encode_digest, .end = end_digest};
    struct digest *digest = command_new(&operation, sizeof *digest,
                                        queue_for_service(replica->unit, replica->device), CL_COMMAND_MARKER);
    if (!digest) return false;
    struct command *command = &digest->command;
    digest->comparison = object_hold(comparison);
    digest->replica = replica;
    comparison->pending++;
    command->quiet = true;
    command->flags |= COMMAND_AWAITED;
    command->payload.direction = RESULT;
    command->payload.host = region_linear(&comparison->digests[side], sizeof(uint64_t));
    replica_wait_for_copies(replica, comparison->interval.range, command);
    command_launch(command);
    return true;
}

static void destroy_comparison(struct object *object)
{
    struct comparison *comparison = (struct comparison *)object;
    object_drop(comparison->concluded);
    object_drop(comparison->suspect->memory);
}

/* Returns false when memory has run out. */
static bool compare(struct replica *suspect, struct replica *witness, struct range range)
{
    struct verification *verification = verification_of(suspect->memory);
    struct comparison *comparison =
        verification ? object_new(sizeof *comparison, KIND_INTERNAL, NULL, destroy_comparison) : NULL;
    if (!comparison) return false;
    comparison->suspect = suspect;
    object_hold(suspect->memory);
    comparison->concluded = event_new(NULL, NULL, CL_COMMAND_USER);
    bool started = comparison->concluded && ranges_add(&suspect->compared, range);
    if (started) {
        const struct memo *known = memo_find(verification->digests, BLOB_OF(range));
        if (known) comparison->digests[WITNESS] = u64s_at(known->value, 0);
        comparison->version = verification->version;
        comparison->is_disputed =
            !known && (witness->suspects.root || ranges_overlap(&witness->unverified, range));
        intervals_add(&verification->comparisons, &comparison->interval, range);
        if (!start_digest(comparison, suspect, SUSPECT) ||
            !(known || start_digest(comparison, witness, WITNESS)))
            conclude(comparison, false);
    }
    object_drop(comparison);
    return started;
}

/* ---- Which to make ---- */

/* The other unit that has the first bytes of `*range` which any has, and if possible no suspect itself. */
static struct replica *find_witness(const struct replica *suspect, struct range *range)
{
    struct replica *best = NULL, *other;
    struct range best_range = {0};
    LL_FOREACH (suspect->memory->replicas, other) {
        if (other == suspect || !instance_exists(&other->instance)) continue;
        struct range held = replica_first_held(other, *range);
        bool is_clean = !other->suspects.root && !ranges_overlap(&other->unverified, held);
        if (range_empty(held) ||
            (best && (held.start > best_range.start || (held.start == best_range.start && !is_clean))))
            continue;
        best = other;
        best_range = held;
    }
    *range = best_range;
    return best;
}

static void compare_shared_parts(struct replica *suspect, struct range within)
{
    struct replica *witness;
    for (struct range part = within; (witness = find_witness(suspect, &part));
         part = (struct range){part.end, within.end})
        if (!compare(suspect, witness, part)) replica_assume_write(suspect, part);
}

void verification_start(struct replica *suspect)
{
    FOR_EACH_INSIDE (part, &suspect->unverified, memory_range(suspect->memory))
        FOR_EACH_INSIDE (held, &suspect->valid, part) compare_shared_parts(suspect, held);
    ranges_free(&suspect->unverified);
}

void verification_precede(struct command *command, const struct replica *replica, struct range range)
{
    struct replica *other;
    LL_FOREACH (replica->memory->replicas, other)
        if (other != replica && ranges_overlap(&other->unverified, range)) verification_start(other);
    const struct verification *verification = object_attachment(replica->memory, &verification_type);
    if (!verification) return;
    FOR_EACH_OVERLAPPING (each, &verification->comparisons, range) {
        const struct comparison *comparison = CONTAINER_OF(each, struct comparison, interval);
        if (comparison->suspect != replica) command_defer(command, comparison->concluded);
    }
}
