#include "client/mobility/replay.h"

#include "client/mobility/digest.h"
#include "client/mobility/wait.h"
#include "client/schedule/command.h"

/* A message that has an outcome: a command, a call, or a request that makes an object. */
struct step {
    uint64_t key;
    enum { COMMAND, QUESTION, CALL, MAKE } kind; /* a question is a call that changes nothing */
    enum { PENDING, SUCCEEDED, FAILED } outcome;
    bool is_speculative; /* it may race with a write: a digest is then dropped, and a collect has its `agree`
                          */
    uint64_t digest;
    size_t read_size, upload_offset, upload_size;
    struct running *running;
    UT_hash_handle hh;
    struct step *next;
};

struct running {
    struct errand errand;
    const struct journal *journal;
    size_t upload_offset;
};

/* Sends the message at that place in the journal, or with no size awaits the step. */
struct action {
    size_t offset, size;
    struct step *step;
};

struct replay {
    const struct journal *journal;
    struct step *steps, *latest; /* all; and by key, the latest of each */
    struct bytes actions, message;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `action` is declared
#define FOR_EACH(action, replay)                                                              \
    for (const struct action *action = (const struct action *)(void *)(replay)->actions.data; \
         action && (const uint8_t *)action < (replay)->actions.data + (replay)->actions.size; action++)
// NOLINTEND(bugprone-macro-parentheses)

/* ---- Reading the journal ---- */

static bool load_message(struct replay *replay, const struct action *action, struct problem *problem)
{
    bytes_clear(&replay->message);
    uint8_t *to = bytes_reserve(&replay->message, action->size);
    if (!to) return FAIL(problem, "out of memory");
    replay->message.size = action->size;
    return journal_read(replay->journal, action->offset, action->size, to, problem);
}

static bool makes_object(uint32_t tag)
{
#define IS_TAG_OF(name) tag == WIRE_TAG_##name ||
    return WIRE_MAKES(IS_TAG_OF) false;
}

/* Without a key for any other message. Makes have their id as their first field. */
static struct step step_for(struct blob message)
{
    struct cursor in = cursor_over(message);
    struct wire_call call;
    struct wire_command command;
    const bool is_call = wire_get_call(&in, &call);
    const uint32_t tag = wire_peek(&in);
    const bool changes = makes_object(tag) || tag == WIRE_TAG_partition ||
                         tag == WIRE_TAG_set_default_queue || tag == WIRE_TAG_agree;
    if (is_call) return (struct step){call.ticket | KEY_OF_CALL, changes ? CALL : QUESTION};
    if (wire_get_command(&in, &command))
        return (struct step){command.id, COMMAND,
                             .is_speculative =
                                 wire_peek(&in) == WIRE_TAG_digest || wire_peek(&in) == WIRE_TAG_collect};
    cursor_take(&in, WIRE_HEADER_SIZE);
    return makes_object(tag) ? (struct step){cursor_u64(&in), MAKE, SUCCEEDED} : (struct step){0};
}

static struct step *latest_step(const struct replay *replay, uint64_t key)
{
    struct step *step;
    HASH_FIND(hh, replay->latest, &key, sizeof key, step);
    return step;
}

static bool read_sending(struct replay *replay, struct action action, struct problem *problem)
{
    if (!load_message(replay, &action, problem)) return false;
    const struct step step = step_for(bytes_blob(&replay->message));
    if (step.key) {
        struct step *earlier = latest_step(replay, step.key);
        if (!(action.step = blob_copy(BLOB_OF(step)))) return FAIL(problem, "out of memory");
        LL_PREPEND(replay->steps, action.step);
        if (earlier) HASH_DEL(replay->latest, earlier);
        HASH_ADD(hh, replay->latest, key, sizeof step.key, action.step);
        if (!action.step->hh.tbl) return FAIL(problem, "out of memory");
    }
    bytes_put(&replay->actions, &action, sizeof action);
    return true;
}

static void read_news(struct replay *replay, const struct entry *entry, size_t body)
{
    struct step *step = latest_step(replay, entry->key);
    if (!step) return;
    if (entry->kind == ENTRY_UPLOADED) {
        step->upload_offset = body;
        step->upload_size = entry->size;
    } else if (entry->kind == ENTRY_READ) {
        step->read_size = entry->size;
        step->digest = entry->digest;
    } else {
        step->outcome = entry->status ? FAILED : SUCCEEDED;
        if (!step->read_size) step->digest = entry->digest;
        bytes_put(&replay->actions, &(struct action){.step = step}, sizeof(struct action));
    }
}

static bool read_journal(struct replay *replay, struct problem *problem)
{
    struct entry entry;
    for (size_t at = 0; at < replay->journal->size; at += entry.kind <= ENTRY_UPLOADED ? entry.size : 0) {
        if (!journal_read(replay->journal, at, sizeof entry, &entry, problem)) return false;
        at += sizeof entry;
        if (entry.kind != ENTRY_SENT)
            read_news(replay, &entry, at);
        else if (!read_sending(replay, (struct action){at, entry.size}, problem))
            return false;
    }
    return !replay->actions.failed || FAIL(problem, "out of memory");
}

struct replay *replay_open(const struct journal *journal, struct problem *problem)
{
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    replay->journal = journal;
    if (read_journal(replay, problem)) return replay;
    replay_close(replay);
    return NULL;
}

static void end_running(struct step *step)
{
    errand_free_data(&step->running->errand);
    free(step->running);
    step->running = NULL;
}

void replay_close(struct replay *replay)
{
    struct step *step, *following;
    HASH_CLEAR(hh, replay->latest);
    LL_FOREACH_SAFE (replay->steps, step, following) free(step);
    bytes_free(&replay->actions);
    bytes_free(&replay->message);
    free(replay);
}

/* ---- What has ended ---- */

static bool load_upload(struct errand *errand, struct problem *problem)
{
    const struct running *running = CONTAINER_OF(errand, struct running, errand);
    return journal_read(running->journal, running->upload_offset, errand->size, errand->data, problem);
}

/* What has failed has changed nothing that the program may rely on. */
static bool send_again(struct replay *replay, const struct action *action, struct host *host,
                       struct problem *problem)
{
    struct step *step = action->step;
    if (step && (step->outcome != SUCCEEDED || step->kind == QUESTION || step->is_speculative)) return true;
    if (!load_message(replay, action, problem)) return false;
    if (!step || step->kind == MAKE) {
        host_send(host, bytes_blob(&replay->message));
        return true;
    }
    if (!(step->running = malloc(sizeof *step->running))) return FAIL(problem, "out of memory");
    *step->running =
        (struct running){{step->key, .size = step->read_size + step->upload_size, .reads = step->read_size,
                          .load = step->upload_size ? load_upload : NULL},
                         replay->journal,
                         step->upload_offset};
    errand_start(host, &step->running->errand, bytes_blob(&replay->message));
    return true;
}

static enum replay_outcome check_end(struct step *step, const struct host *host, struct problem *problem)
{
    struct errand *errand = &step->running->errand;
    const cl_int status = errand_await(errand);
    const struct blob data = {errand->data, errand->data ? errand->size : 0};
    const uint64_t digest = step->kind == COMMAND ? digest_of_bytes(data) : digest_of_answer(data);
    const bool is_cut = step->read_size && !errand->data;
    end_running(step);
    if (status == REPLAY_DIFFERS) return REPLAY_DIVERGED;
    if (status || is_cut) {
        host_explain(host, "repeating its work", status, problem);
        return REPLAY_FAILED;
    }
    if (digest == step->digest) return REPLAYED;
    if (step->kind == COMMAND) return REPLAY_DIVERGED;
    problem_set(problem, "a program builds to other kernels on %s", host->name.text);
    return REPLAY_FAILED;
}

/* Errands end at the latest with their link. */
static void abandon(struct replay *replay, struct host *host)
{
    struct step *step;
    if (host->link) link_close(host->link, "the replay has failed");
    LL_FOREACH (replay->steps, step) {
        if (!step->running) continue;
        errand_await(&step->running->errand);
        end_running(step);
    }
}

/* The answer to a question shows that the requests before it have been served. */
static bool check_makes(struct host *host, struct problem *problem)
{
    return host_ask(host, REQUEST(ask_access, 0), NULL, problem) &&
           (!host->unowned.has_refused ||
            host_explain(host, "making an object", CL_OUT_OF_RESOURCES, problem));
}

enum replay_outcome replay_past(struct replay *replay, struct host *host, struct problem *problem)
{
    enum replay_outcome outcome = REPLAYED;
    host->unowned.printed = 0;
    FOR_EACH (action, replay) {
        if (action->size && !send_again(replay, action, host, problem)) outcome = REPLAY_FAILED;
        if (!action->size && action->step->running) outcome = check_end(action->step, host, problem);
        if (outcome) break;
    }
    if (!outcome && replay->actions.size && !check_makes(host, problem)) outcome = REPLAY_FAILED;
    if (outcome) abandon(replay, host);
    return outcome;
}

/* ---- What was under way ---- */

static bool waits_for_failure(const struct replay *replay)
{
    struct cursor in = cursor_over(bytes_blob(&replay->message));
    struct wire_command command = {0};
    wire_get_command(&in, &command);
    for (size_t i = 0; i < u64s_count(command.wait_ids); i++) {
        const struct step *earlier = latest_step(replay, u64s_at(command.wait_ids, i));
        if (earlier && earlier->outcome == FAILED) return true;
    }
    return false;
}

/* Once its data has left, a write no longer owns the program's memory. */
static bool rewind_payload(const struct replay *replay, const struct step *step, struct problem *problem)
{
    struct command *command = command_find_sent(step->key);
    uint8_t *copy = command && step->upload_size ? malloc(step->upload_size) : NULL;
    if (!command) return true;
    payload_rewind(&command->payload, copy);
    if (!step->upload_size) return true;
    return copy ? journal_read(replay->journal, step->upload_offset, step->upload_size, copy, problem)
                : FAIL(problem, "out of memory");
}

static bool resend(struct replay *replay, const struct action *action, struct host *host, uint64_t doomed,
                   struct problem *problem)
{
    const struct step *step = action->step;
    if (!load_message(replay, action, problem) ||
        (step->kind == COMMAND && !rewind_payload(replay, step, problem)))
        return false;
    if (step->key == doomed)
        host_tell(host, REQUEST(fail_command, step->key, CL_OUT_OF_RESOURCES));
    else if (step->kind == COMMAND && waits_for_failure(replay))
        host_tell(host, REQUEST(fail_command, step->key, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    else
        host_send(host, bytes_blob(&replay->message));
    return true;
}

struct awaited {
    const struct escort *escort;
    size_t unended;
};

/* Not by its id: a command whose data did not come is sent again, and waits at the gate. */
static size_t count_unended(const struct escort *escort)
{
    return escort->node->commands - escort->gate.commands;
}

static bool has_ended(void *argument)
{
    const struct awaited *awaited = argument;
    return !escort_has_home(awaited->escort) || count_unended(awaited->escort) != awaited->unended;
}

uint64_t replay_pending(struct replay *replay, struct escort *escort, uint64_t doomed, bool one_by_one)
{
    struct problem problem;
    FOR_EACH (action, replay) {
        const struct step *step = action->step;
        if (!step || step->outcome != PENDING) continue;
        if (!resend(replay, action, escort->home, doomed, &problem)) {
            escort_give_up(escort, problem.text);
            break;
        }
        if (!one_by_one || step->kind != COMMAND) continue;
        mobility_wait(has_ended, &(struct awaited){escort, count_unended(escort)}, NEVER);
        if (!escort_has_home(escort)) return step->key;
    }
    return 0;
}
