#include "client/predict/read_ahead.h"

#include "base/settings.h"
#include "client/predict/habit.h"
#include "client/predict/write_behind.h"

#include <sys/param.h>

enum {
    SMALL_READ = 4 << 10,      /* costs no more in vain than its command */
    NEAR_BUDGET = 64 << 10,    /* of bytes for one wait, where a round trip is cheap */
    SAME_PACKETS = 64 << 10,   /* up to here, waiting for them with the work is faster than waking up again */
    WASTE_FACTOR = 4,          /* the program reads this many times what may be fetched in vain */
    MOST_UNORDERED_WAITS = 64, /* that a read on an out-of-order queue is given */
};

struct answer {
    struct object object;
    uint64_t storage; /* its id */
    struct range range;
    uint64_t plans, failures; /* the counts when it was asked for */
    cl_event read;            /* while it is under way */
    bool has_arrived, is_used;
    uint8_t bytes[];
};

struct fetch {
    struct transfer transfer;
    struct answer *answer;
};

/* A queue's. */
struct read_ahead {
    struct habits habits;
    uint64_t plans;     /* the count when the episode began */
    uint64_t last_wait; /* the id of the last command at that time */
    struct answer *answers[MOST_TARGETS];
    size_t answer_count;
    int64_t debt; /* bytes in vain, less the share of what the program has read since */
    bool follows; /* the read that is being enqueued belongs to the episode */
};

static size_t budget_of(cl_command_queue queue)
{
    const struct node *node = queue->unit->node;
    return node_is_far(node) ? MAX(LARGEST_INLINE, 2 * distance_in_bytes(&node->distance)) : NEAR_BUDGET;
}

static void drop_answers(void *state)
{
    struct read_ahead *ahead = state;
    while (ahead->answer_count) {
        struct answer *answer = ahead->answers[--ahead->answer_count];
        if (!answer->is_used && range_size(answer->range) > SMALL_READ)
            ahead->debt += (int64_t)range_size(answer->range);
        object_drop(answer);
    }
}

static const struct attachment_type read_ahead_type = {sizeof(struct read_ahead), drop_answers};

/* ---- Fetching ---- */

/* Whether the read would see all that may change its bytes, and needs nothing from elsewhere. */
static bool can_read(cl_command_queue queue, const struct place *place)
{
    cl_mem storage = place->memory->storage;
    const struct writers *writers = &storage->contents.writers;
    const struct replica *replica = memory_replica(storage, queue->unit);
    return memory_is_ordinary(storage) && (!writers->count || writers->queue == queue) && replica &&
           instance_exists(&replica->instance) &&
           range_empty(replica_first_missing(replica, place_span(place))) &&
           !(place->memory->flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS));
}

static cl_int end_fetch(struct command *command, cl_int status)
{
    struct answer *answer = ((struct fetch *)command)->answer;
    answer->read = NULL;
    answer->has_arrived = status == CL_COMPLETE;
    object_drop(answer);
    return coherence_settle(command, status);
}

static struct answer *fetch(cl_command_queue queue, const struct place *place, uint64_t before)
{
    static const struct operation operation = {"read ahead", coherence_plan, transfer_encode, end_fetch};
    struct answer *answer = object_new(sizeof *answer + place_size(place), KIND_INTERNAL, NULL, NULL);
    struct fetch *read = answer ? command_new(&operation, sizeof *read, queue, CL_COMMAND_READ_BUFFER) : NULL;
    if (!read) {
        object_drop(answer);
        return NULL;
    }
    struct command *command = &read->transfer.base.command;
    answer->storage = place->memory->storage->object.id;
    answer->range = place_span(place);
    answer->plans = coherence_plans();
    answer->failures = queue->unit->commands.failed;
    answer->read = command->event;
    read->answer = object_hold(answer);
    transfer_set(&read->transfer, place, TO_HOST, region_linear(answer->bytes, place_size(place)));
    command->flags |= COMMAND_AWAITED;
    command->quiet = true;
    for (const struct command *each = queue->outstanding;
         !queue_in_order(queue) && each->event->object.id < before; each = each->next)
        dependency_add(command, each->event, ON_SUCCESS);
    write_behind_add(command);
    command_launch(command);
    return answer;
}

/* A command that is still here may wait for the program, and the reads must not pass it. */
static bool has_all_left(cl_command_queue queue)
{
    const struct command *each;
    size_t count = 0;
    if (queue_in_order(queue)) return queue->gate && queue->gate->event->status == CL_SUBMITTED;
    DL_FOREACH (queue->outstanding, each)
        if (each->event->status != CL_SUBMITTED || ++count > MOST_UNORDERED_WAITS) return false;
    return count > 0;
}

/* Returns the bytes that it has asked for. */
static size_t fetch_habit(cl_command_queue queue, struct read_ahead *ahead, uint64_t before)
{
    struct habit *habit = ahead->habits.current;
    const size_t budget = budget_of(queue);
    size_t total = 0;
    for (struct target *target = habit->targets; target < habit->targets + habit->count; target++) {
        struct place place;
        if (!habits_predict(&ahead->habits, target, &place) || !can_read(queue, &place)) continue;
        const size_t size = place_size(&place);
        if (total + size > budget || (size > SMALL_READ && ahead->debt > (int64_t)budget)) continue;
        if (!(ahead->answers[ahead->answer_count] = fetch(queue, &place, before))) break;
        ahead->answer_count++;
        total += size;
    }
    commands_advance();
    return total;
}

static uint64_t last_of_the_programs(cl_command_queue queue)
{
    const struct command *last = queue_in_order(queue) ? queue->gate : queue->outstanding->prev;
    while (!last->admission.needed && last != queue->outstanding) last = last->prev;
    return last->event->object.id;
}

uint64_t read_ahead_start(cl_command_queue queue, enum wait_kind kind)
{
    const uint64_t before = object_reserve_id();
    const bool applies = has_all_left(queue) && shortcut_enabled(SHORTCUT_AHEAD);
    struct read_ahead *ahead = applies ? object_attach(queue, &read_ahead_type) : NULL;
    /* A program may poll before it waits, or wait twice. */
    if (!ahead || last_of_the_programs(queue) <= ahead->last_wait) return before;
    drop_answers(ahead);
    ahead->last_wait = last_of_the_programs(queue);
    ahead->plans = coherence_plans();
    habits_begin_episode(&ahead->habits, queue, kind);
    return fetch_habit(queue, ahead, before) <= SAME_PACKETS ? object_reserve_id() : before;
}

cl_int read_ahead_await(cl_event event, void *unused)
{
    cl_command_queue queue = event->queue;
    struct read_ahead *ahead = object_attachment(queue, &read_ahead_type);
    const bool follows = ahead && ahead->follows;
    if (ahead) ahead->follows = false;
    if (!follows && event->command && queue->gate == event->command)
        read_ahead_start(queue, event->type == CL_COMMAND_MAP_BUFFER ? WAIT_FOR_MAP : WAIT_FOR_READ);
    return command_await_end(event, unused);
}

/* ---- Answering ---- */

static bool holds(const struct answer *answer, cl_command_queue queue, cl_mem storage)
{
    return storage->contents.writers.latest <= answer->plans &&
           queue->unit->commands.failed == answer->failures;
}

static struct answer *find_answer(const struct read_ahead *ahead, const struct place *place)
{
    for (size_t i = 0; i < ahead->answer_count; i++) {
        struct answer *answer = ahead->answers[i];
        if (answer->storage == place->memory->storage->object.id &&
            range_contains(answer->range, place_span(place)))
            return answer;
    }
    return NULL;
}

const uint8_t *read_ahead_take(cl_command_queue queue, const struct place *place)
{
    struct read_ahead *ahead = object_attachment(queue, &read_ahead_type);
    cl_mem storage = place->memory->storage;
    if (!ahead || !ahead->habits.current) return NULL;
    ahead->follows = storage->contents.writers.latest <= ahead->plans && !storage->contents.writers.count;
    if (!ahead->follows) return NULL;
    habits_note_read(&ahead->habits, place, node_is_far(queue->unit->node));
    ahead->debt = MAX(0, ahead->debt - (int64_t)(place_size(place) / WASTE_FACTOR));
    struct answer *answer = find_answer(ahead, place);
    if (answer && answer->read) {
        event_await(((struct answer *)object_hold(answer))->read);
        const bool is_kept = answer->object.holds > 1; /* another thread may have begun an episode */
        object_drop(answer);
        if (!is_kept) return NULL;
    }
    if (!answer || !answer->has_arrived || !holds(answer, queue, storage)) return NULL;
    answer->is_used = true;
    ahead->follows = false;
    return answer->bytes + (place_span(place).start - answer->range.start);
}
