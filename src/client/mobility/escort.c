#include "client/mobility/escort.h"

#include "base/settings.h"
#include "client/core/notes.h"
#include "client/memory/route.h"
#include "client/mobility/digest.h"
#include "client/mobility/wait.h"
#include "client/schedule/command.h"

#include <sys/param.h>

enum { MOST_SEARCHED_COMMANDS = 256 };

/* ---- The devices that are needed ---- */

static void need_device(struct escort *escort, uint64_t id)
{
    if (id < ID_STRIDE) escort->devices[id] = true; /* a part's partition names the whole one */
}

static void note_devices(struct escort *escort, struct cursor in)
{
    struct wire_make_context context;
    struct wire_partition partition;
    if (wire_get_partition(&in, &partition)) need_device(escort, partition.device);
    if (!wire_get_make_context(&in, &context)) return;
    for (size_t i = 0; i < u64s_count(context.device_ids); i++)
        need_device(escort, u64s_at(context.device_ids, i));
}

static void recount_devices(struct escort *escort)
{
    const struct instance *instance;
    const struct item *item;
    memset(escort->devices, 0, sizeof escort->devices);
    DL_FOREACH (escort->backup.inventory.items, item)
        note_devices(escort, cursor_over(bytes_blob(&item->recipe)));
    DL_FOREACH (escort->node->instances, instance) {
        if (instance->type->kind != KIND_CONTEXT && instance->type->kind != KIND_DEVICE) continue;
        struct bytes recipe = {0};
        instance->type->put_recipe(instance, &recipe);
        note_devices(escort, cursor_over(bytes_blob(&recipe)));
        bytes_free(&recipe);
    }
}

/* ---- The journal ---- */

/* The program may have made an obstacle while the gate was shut, and has been told then. */
void escort_restart_journal(struct escort *escort, bool keeps)
{
    struct backup *backup = &escort->backup;
    keeps = keeps && !inventory_obstacle(escort->node);
    if (keeps && backup->is_told)
        log_notice("node %s: --recover protects the program again", escort->node->name.text);
    journal_clear(&backup->journal);
    backup->is_kept = keeps;
    backup->is_told &= !keeps;
    backup->unprinted = 0;
    recount_devices(escort);
}

static void stop_journal(struct escort *escort, const char *why)
{
    struct problem told;
    struct backup *backup = &escort->backup;
    if (!backup->is_kept) return;
    problem_set(&told, "--recover cannot protect the program for now, since %s", why);
    log_warning("node %s: %s", escort->node->name.text, told.text);
    contexts_tell(escort->node, told.text);
    backup->is_kept = false;
    backup->is_told = true;
    mobility_wake();
}

void escort_note_obstacle(struct escort *escort, const char *what)
{
    struct problem why;
    problem_set(&why, "it has made %s", what);
    stop_journal(escort, why.text);
}

static void record(struct escort *escort, struct entry entry, const struct region *body)
{
    struct problem problem;
    struct journal *journal = &escort->backup.journal;
    if (!journal->size) mobility_wake(); /* a checkpoint will be due */
    if (journal_add(journal, &entry, body, &problem)) return;
    struct problem why;
    problem_set(&why, "it %s", problem.text);
    stop_journal(escort, why.text);
}

void escort_note_stream(struct escort *escort, uint64_t id, const struct region *host, bool to_host)
{
    if (!escort->backup.is_kept) return;
    if (to_host)
        record(escort, (struct entry){ENTRY_READ, 0, id, host->size, digest_of_region(host)}, NULL);
    else
        record(escort, (struct entry){ENTRY_UPLOADED, 0, id, host->size}, host);
}

void escort_note_for_replay(struct escort *escort, uint64_t id, struct blob request)
{
    const uint64_t ticket = id | KEY_OF_CALL >> 1; /* which no real call reaches */
    struct bytes message = {0};
    if (!escort->backup.is_kept) return;
    WIRE_PUT(&message, call, ticket);
    bytes_put(&message, request.data, request.size);
    const struct region body = region_linear(message.data, message.size);
    if (message.failed || !request.size) stop_journal(escort, "memory has run out");
    if (escort->backup.is_kept) record(escort, (struct entry){ENTRY_SENT, .size = message.size}, &body);
    if (escort->backup.is_kept)
        record(escort, (struct entry){ENTRY_ENDED, .key = ticket | KEY_OF_CALL}, NULL);
    bytes_free(&message);
}

/* Whether held messages may depend on a failure. A program whose commands often fail must still come to rest.
 */
static bool may_depend_on(const struct gate *gate, uint64_t key)
{
    if (!command_find_sent(key) || gate->commands > MOST_SEARCHED_COMMANDS || gate->messages.failed)
        return true;
    for (struct cursor held = cursor_over(bytes_blob(&gate->messages)); held.left;) {
        struct cursor in = cursor_over(cursor_take(&held, cursor_u64(&held)));
        struct wire_command command = {0};
        wire_get_command(&in, &command);
        for (size_t i = 0; i < u64s_count(command.wait_ids); i++)
            if (u64s_at(command.wait_ids, i) == key) return true;
    }
    return false;
}

/* Before the node sees it, since it may send the commands at once that have waited for this. */
static void record_end(struct escort *escort, uint64_t key, cl_int status, uint64_t (*digest)(struct blob),
                       struct blob data)
{
    escort->ends++;
    if (status < 0 && escort->gate.is_shut) escort->gate.saw_failure |= may_depend_on(&escort->gate, key);
    if (escort->backup.is_kept)
        record(escort, (struct entry){ENTRY_ENDED, status, key, 0, digest(data)}, NULL);
}

/* ---- Messages from the node ---- */

static void transmit(struct escort *escort, struct blob message)
{
    struct cursor in = cursor_over(message);
    struct wire_release release;
    const struct region body = region_linear(message.data, message.size);
    if (wire_get_release(&in, &release)) {
        inventory_note_release(&escort->backup.inventory, release.id);
        if (escort->move) inventory_note_release(escort->move, release.id);
    }
    if (escort->backup.is_kept) record(escort, (struct entry){ENTRY_SENT, .size = message.size}, &body);
    host_send(escort->home, message);
}

static void hold_back(struct gate *gate, struct blob message, bool is_call, uint32_t tag)
{
    u64s_put(&gate->messages, message.size);
    bytes_put(&gate->messages, message.data, message.size);
    gate->calls += is_call;
    gate->commands += tag == WIRE_TAG_command;
    if (gate->is_needed || tag == WIRE_TAG_release || tag == WIRE_TAG_drop_peer) return;
    gate->is_needed = true;
    mobility_wake();
}

/* An empty message is one for which memory has run out. */
void escort_send(struct escort *escort, struct blob message)
{
    struct cursor in = cursor_over(message);
    const bool is_call = wire_get_call(&in, &(struct wire_call){0});
    note_devices(escort, in);
    escort->sent++;
    escort->gate.messages.failed |= !message.size;
    if (escort->gate.is_shut)
        hold_back(&escort->gate, message, is_call, wire_peek(&in));
    else if (message.size)
        transmit(escort, message);
    if (escort->gate.messages.failed) mobility_wake();
}

size_t escort_backlog(const struct escort *escort)
{
    return escort->gate.messages.size + (escort_has_home(escort) ? link_backlog(escort->home->link) : 0);
}

void escort_note_change(struct escort *escort, uint64_t id, struct range range)
{
    inventory_note_change(&escort->backup.inventory, id, range);
    if (escort->move) inventory_note_change(escort->move, id, range);
}

bool escort_allows_direct(const struct escort *escort)
{
    return !escort->gate.is_expected && !escort->gate.is_shut;
}

/* ---- The gate ---- */

void escort_shut(struct escort *escort)
{
    if (escort->gate.is_shut) return;
    escort->gate.is_shut = true;
    escort->gate.last_serial = instances_last_serial();
    escort->gate.saw_failure = false;
}

bool escort_is_at_rest(const struct escort *escort)
{
    const struct call *call;
    size_t calls = 0;
    if (escort->node->commands != escort->gate.commands) return false;
    DL_COUNT(escort->node->calls, call, calls);
    return calls == escort->gate.calls;
}

static void let_through(struct escort *escort)
{
    struct gate gate = escort->gate;
    escort->gate = (struct gate){0};
    for (struct cursor in = cursor_over(bytes_blob(&gate.messages)); in.left;)
        transmit(escort, cursor_take(&in, cursor_u64(&in)));
    bytes_free(&gate.messages);
}

void escort_open_gate(struct escort *escort)
{
    if (escort->gate.messages.failed) escort_give_up(escort, "out of memory");
    if (!escort_has_home(escort)) return;
    let_through(escort);
    loop_flush(&client_loop);
    loop_notify(&client_loop);
    loop_hand_over(&client_loop);
}

/* ---- Reports from the home ---- */

/* What the program has printed already is left out. */
static bool pass_output(struct escort *escort, struct blob text)
{
    struct backup *backup = &escort->backup;
    const size_t repeated = MIN(backup->unprinted, text.size);
    struct bytes message = {0};
    WIRE_PUT(&message, output, {(const char *)text.data + repeated, text.size - repeated});
    const bool starts = escort->node->printing == NOT_PRINTING; /* the report comes again once it is out */
    const bool taken =
        repeated == text.size || message.failed || node_take_report(escort->node, bytes_blob(&message));
    if (starts) backup->journal.printed += text.size - repeated;
    if (taken) backup->unprinted -= repeated;
    bytes_free(&message);
    return taken;
}

static bool take_report(void *owner, struct blob message)
{
    struct escort *escort = owner;
    struct cursor in = cursor_over(message);
    struct wire_done done;
    struct wire_reply reply;
    struct wire_refused refused;
    struct wire_output output;
    escort->reports++;
    if (escort->gate.is_shut || escort->gate.is_expected) mobility_wake();
    if (wire_get_done(&in, &done)) {
        const struct command *command = command_find_sent(done.id);
        if (command && command->payload.motion == MOVING) return false;
        record_end(escort, done.id, done.status, digest_of_bytes, done.data);
        if (escort->node->commands == 1) escort->backup.unprinted = 0;
    } else if (wire_get_reply(&in, &reply)) {
        record_end(escort, reply.ticket | KEY_OF_CALL, reply.status, digest_of_answer, cursor_rest(&in));
    } else if (wire_get_refused(&in, &refused)) {
        record_end(escort, refused.id, refused.status, digest_of_bytes, (struct blob){0});
    } else if (wire_get_output(&in, &output)) {
        return pass_output(escort, output.text);
    }
    return node_take_report(escort->node, message);
}

static void take_loss(void *owner)
{
    struct escort *escort = owner;
    escort->node->link = NULL;
    node_drop_output(escort->node);
    /* Only a replay of the journal tells the next worker which of them wait for a failed command. */
    if (escort->gate.saw_failure && !escort->gate.messages.failed) let_through(escort);
    if (escort->backup.is_kept && !escort->is_given_up && !client_ending())
        escort_shut(escort);
    else
        escort_give_up(escort, escort->home->problem.text);
}

static const struct host_owner handlers = {take_report, take_loss};

/* ---- Homes ---- */

static void own(struct escort *escort, struct host *host)
{
    escort->home = host;
    host->handlers = &handlers;
    host->owner = escort;
}

struct host *escort_leave_home(struct escort *escort)
{
    struct host *home = escort->home;
    home->owner = NULL;
    escort->home = NULL;
    escort->node->link = NULL;
    escort->order = 0;
    notes_add_milestone(HAS_MOVED);
    routes_drop(escort->node);
    return home;
}

void escort_take_home(struct escort *escort, struct host *host)
{
    struct node *node = escort->node;
    own(escort, host);
    escort->order = host->unowned.order;
    node->name = host->name;
    node->link = host->link;
    node->plain_data = host->plain_data;
    if (host->distance.is_exact) node->distance = host->distance;
    node->moves++;
    notes_add_milestone(HAS_MOVED);
    const struct blob driver_settings = node->destination.settings;
    node->destination = host->destination;
    node->destination.settings = driver_settings;
    if (node->destination.local_name) node->destination.local_name = node->destination.address.host;
}

/* ---- An escort's life ---- */

struct escort *escort_open(struct node *node)
{
    struct escort *escort = calloc(1, sizeof *escort);
    struct host *home = escort ? host_of_node(node) : NULL;
    if (!home) {
        free(escort);
        return NULL;
    }
    escort->node = node;
    node->escort = escort;
    own(escort, home);
    escort_restart_journal(escort, settings()->recover);
    return escort;
}

static void detach(struct escort *escort)
{
    escort->is_over = true;
    escort->node->escort = NULL;
    if (escort->home) escort->home->owner = NULL;
    mobility_wake();
}

void escort_dismiss(struct escort *escort)
{
    detach(escort);
    node_take_link(escort->node, escort->home->link);
    escort->home->link = NULL;
}

/* The link may still be using the commands' memory, so they fail only once it has closed. */
void escort_give_up(struct escort *escort, const char *why)
{
    if (escort->is_over) return;
    if (escort->home && escort->home->link) {
        escort->is_given_up = true;
        link_close(escort->home->link, why);
        return;
    }
    detach(escort);
    node_take_loss(escort->node, why);
    loop_notify(&client_loop);
}

void escort_free(struct escort *escort)
{
    host_free(escort->home, "it has finished");
    inventory_free(&escort->backup.inventory);
    journal_clear(&escort->backup.journal);
    bytes_free(&escort->backup.amendments);
    bytes_free(&escort->gate.messages);
    free(escort);
}
