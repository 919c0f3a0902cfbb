#include "excuse.h"

#include <string.h>

/* A larger write may reach the driver in several calls. */
enum { LARGEST_UNDIVIDED = 1 << 20 };

struct range span_of(const struct command *command, const struct access *access)
{
    if (!access->view.mem) return (struct range){0};
    if (command->effect == BLEND || access->view.storage->is_image)
        return (struct range){0, access->view.words};
    size_t first = place(access->words, 0);
    return (struct range){first, place(access->words, area(access->words) - 1) + 1 - first};
}

static workers sick_of(const struct command *command)
{
    return command->troubles.refusing | command->troubles.failing;
}

/* ---- Earlier commands ---- */

static bool waits_for_a_failure(const struct command *command, const struct command *round)
{
    for (const struct command *earlier = round; earlier < command; earlier++)
        if (earlier->status && command->after[earlier - round] == WAIT_LIST) return true;
    return false;
}

static bool builds_on_a_failed_write(const struct command *command, const struct command *round)
{
    for (const struct command *earlier = round; earlier < command; earlier++)
        if (earlier->status && command->after[earlier - round] == QUEUE_ORDER &&
            (overlap(earlier->to.view, command->from.view) || overlap(earlier->to.view, command->to.view)))
            return true;
    return false;
}

bool may_have_succeeded(const struct command *command, const struct command *round)
{
    if (!command->blocks || command->doom || waits_for_a_failure(command, round)) return false;
    for (const struct command *earlier = round; earlier < command; earlier++)
        if (earlier->event && earlier->status && earlier->queue == command->queue) return true;
    return command->worker & (command->troubles.dead | sick_of(command) | command->troubles.full);
}

bool may_break_a_promise(const struct command *command, const struct command *round)
{
    const char *disabled = getenv("YONDER_DISABLE");
    bool is_far = disabled && strstr(disabled, "near");
    if (command->effect == WRITE ? !is_far && !command->blocks : command->effect != UNMAP || !is_far)
        return false;
    for (const struct command *earlier = round; earlier < command; earlier++)
        if (earlier->status && earlier->queue == command->queue) return true;
    return command->worker & (command->troubles.dead | sick_of(command) | command->troubles.full);
}

bool may_have_run(const struct command *command, const struct command *round)
{
    if (command->doom == TO_FAIL || command->worker & command->troubles.failing) return true;
    if (command->worker & command->troubles.refusing &&
        (command->effect == WRITE || command->effect == UNMAP) &&
        area(command->to.words) * WORD > LARGEST_UNDIVIDED)
        return true;
    /* The driver may have had it before the earlier one failed. */
    for (const struct command *earlier = round; earlier < command; earlier++)
        if (earlier->may_have_run && earlier->worker == command->worker &&
            command->after[earlier - round] >= QUEUE_ORDER)
            return true;
    return false;
}

/* ---- Inputs ---- */

static bool span_survives(const struct command *command, const struct access *access, workers gone)
{
    struct range span = span_of(command, access);
    for (size_t i = span.at; i < span.at + span.words; i++)
        if (!word_survives(&access->view.model[i], gone)) return false;
    return true;
}

/* A later reader that is not ordered after the command may have run first. */
static bool source_survives(const struct command *command, const struct command *round, size_t count,
                            workers gone)
{
    for (const struct command *later = command + 1; gone && later < round + count; later++) {
        if (later->after[command - round] || !overlap(later->from.view, command->from.view)) continue;
        if (later->casts && (later->worker & gone || later->status)) return false;
        if (later->worker & gone) gone |= CLIENT;
    }
    return span_survives(command, &command->from, gone);
}

static bool inputs_survive(const struct command *command, const struct command *round, size_t count,
                           workers gone)
{
    const struct access *to = &command->to;
    bool replaces = command->effect != BLEND && span_of(command, to).words == area(to->words);
    if (command->effect == NO_EFFECT) return true;
    return source_survives(command, round, count, gone) && (replaces || span_survives(command, to, gone));
}

static bool lacks_room(const struct command *command, const struct access *access)
{
    return access->view.mem && command->worker & command->troubles.full & ~access->view.storage->placed;
}

const char *excuse_for(const struct command *command, const struct command *round, size_t count)
{
    workers dead = command->troubles.dead;
    if (command->worker & dead) return command->event ? "died" : "dead";
    if (waits_for_a_failure(command, round)) return "waited";
    if (command->doom == CANCELLED) return "cancelled";
    if (command->doom) return command->doom == TO_FAIL ? "failed" : "refused";
    if (!inputs_survive(command, round, count, dead)) return "lost";
    if (lacks_room(command, &command->from) || lacks_room(command, &command->to)) return "full";
    if (command->worker & command->troubles.refusing) return "refusing";
    if (command->worker & command->troubles.failing) return "failing";
    if (builds_on_a_failed_write(command, round)) return "followed";
    if (may_have_succeeded(command, round)) return "blocked";
    /* What only a sick worker has may not get out of it. */
    return inputs_survive(command, round, count, dead | sick_of(command)) ? NULL : "withheld";
}
