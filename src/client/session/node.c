#include "client/session/node.h"

#include <unistd.h>

enum { LARGEST_BACKLOG = 8 << 20 };

struct node_handlers node_handlers;
struct escort_handlers escort_handlers;
struct recall_handlers recall_handlers;

static struct bytes escorted; /* the message that is being written */

struct bytes *node_begin(struct node *node)
{
    return node->escort ? &escorted : link_begin(node->link);
}

void node_end(struct node *node)
{
    if (!node->escort) {
        link_end(node->link);
        return;
    }
    escort_handlers.send(node->escort, escorted.failed ? (struct blob){0} : bytes_blob(&escorted));
    bytes_clear(&escorted);
}

void node_close(struct node *node, const char *why)
{
    if (node->escort)
        escort_handlers.close(node->escort, why);
    else if (node->link)
        link_close(node->link, why);
}

static void settle(struct call *call, cl_int status, struct blob records)
{
    bytes_put(&call->answer, records.data, records.size);
    call->status = call->answer.failed ? CL_OUT_OF_HOST_MEMORY : status;
    call->answered = true;
    if (call->on_answer) call->on_answer(call);
}

void node_tell(struct node *node, struct bytes *request)
{
    if (node_takes_messages(node)) {
        struct bytes *out = node_begin(node);
        bytes_put(out, request->data, request->size);
        out->failed |= request->failed;
        node_end(node);
    }
    bytes_free(request);
}

void node_call(struct node *node, struct bytes *request, struct call *call)
{
    static uint64_t last_ticket;
    bool fits = !request->failed && request->size < LARGEST_MESSAGE - 64;
    if (fits && node_takes_messages(node)) {
        call->ticket = ++last_ticket;
        call->sent_at = clock_now();
        DL_APPEND(node->calls, call);
        struct bytes *out = node_begin(node);
        WIRE_PUT(out, call, call->ticket);
        bytes_put(out, request->data, request->size);
        node_end(node);
        if (node->link) link_flush(node->link);
    } else {
        if (!request->failed && !fits) log_error("a program with its headers may have 256 MiB at most");
        settle(call, fits ? NODE_LOST : CL_OUT_OF_HOST_MEMORY, (struct blob){0});
    }
    bytes_free(request);
}

static bool is_answered(void *call)
{
    return ((struct call *)call)->answered;
}

cl_int call_wait(struct call *call)
{
    client_wait(is_answered, call);
    return call->status;
}

cl_int node_ask(struct node *node, struct bytes *request, struct bytes *answer)
{
    struct call call = {0};
    node_call(node, request, &call);
    call_wait(&call);
    if (answer)
        *answer = call.answer;
    else
        bytes_free(&call.answer);
    return call.status;
}

struct blob value_in(const struct bytes *answer)
{
    struct cursor in = cursor_over(bytes_blob(answer));
    struct wire_value value;
    return wire_get_value(&in, &value) ? value.bytes : (struct blob){0};
}

cl_int node_ask_once(struct node *node, struct bytes *request, struct memo **memos, struct blob *value)
{
    const struct memo *memo = request->failed ? NULL : memo_find(*memos, bytes_blob(request));
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    const struct memo *earlier =
        memo || request->failed ? NULL : recall_handlers.find(node, bytes_blob(request));
    if (earlier) memo = memo_put(memos, bytes_blob(request), earlier->status, earlier->value);
    if (!memo && !request->failed) {
        struct bytes copy = {0}, answer;
        bytes_put(&copy, request->data, request->size);
        status = node_ask(node, &copy, &answer);
        if (status != CL_OUT_OF_RESOURCES && status != CL_OUT_OF_HOST_MEMORY) {
            memo = memo_put(memos, bytes_blob(request), status, value_in(&answer));
            recall_handlers.keep(node, bytes_blob(request), status, value_in(&answer));
            status = CL_OUT_OF_HOST_MEMORY;
        }
        bytes_free(&answer);
    }
    bytes_free(request);
    *value = memo ? memo->value : (struct blob){0};
    return memo ? memo->status : status;
}

void node_note_rate(struct node *node)
{
    if (!node->link) return;
    distance_note_rate(&node->distance, node->link);
    recall_handlers.note_rate(node);
}

static bool keeps_pace(void *argument)
{
    const struct node *node = argument;
    if (node->escort) return escort_handlers.backlog(node->escort) < LARGEST_BACKLOG;
    return !node->link || link_backlog(node->link) < LARGEST_BACKLOG;
}

void node_keep_pace(struct node *node)
{
    if (!keeps_pace(node)) loop_wait(&client_loop, keeps_pace, node, 0, NEVER);
}

/* ---- Reports. Each returns false to come again after link_resume. ---- */

static bool take_reply(struct node *node, const struct wire_reply *reply, struct blob records)
{
    struct call *call;
    DL_SEARCH_SCALAR(node->calls, call, ticket, reply->ticket);
    if (!call) {
        link_close(node->link, "it answered what was not asked");
        return true;
    }
    DL_DELETE(node->calls, call);
    distance_note_call(&node->distance, clock_now() - call->sent_at);
    settle(call, reply->status, records);
    return true;
}
struct print {
    struct job job;
    struct node *node;
    size_t size;
    char text[];
};

static void print(struct job *job)
{
    struct print *print = (struct print *)job;
    write_all(STDOUT_FILENO, print->text, print->size);
    LOCKED;
    print->node->printing = print->node->printing == PRINTING ? PRINTED : NOT_PRINTING;
    if (print->node->link) link_resume(print->node->link);
    free(print);
}

/* The kernel's `done` waits behind the text, but heartbeats go on while a full pipe holds that up. */
static bool take_output(struct node *node, const struct wire_output *output)
{
    if (node->printing == PRINTING || node->printing == PRINTING_LAST) return false;
    struct print *job = node->printing == PRINTED ? NULL : malloc(sizeof *job + output->text.size);
    node->printing = job ? PRINTING : NOT_PRINTING;
    if (!job) return true;
    *job = (struct print){{.run = print}, node, output->text.size};
    if (job->size) memcpy(job->text, output->text.data, job->size);
    client_print(&job->job);
    return false;
}

bool node_take_report(struct node *node, struct blob message)
{
    struct cursor in = cursor_over(message);
    struct wire_done done;
    struct wire_reply reply;
    struct wire_transfer transfer;
    struct wire_output output;
    struct wire_notice notice;
    struct wire_refused refused;
    struct wire_peer_lost lost;
    struct wire_leave leave;
    if (wire_get_done(&in, &done)) return node_handlers.done(node, &done);
    if (wire_get_reply(&in, &reply)) return take_reply(node, &reply, cursor_rest(&in));
    if (wire_get_output(&in, &output)) return take_output(node, &output);
    if (wire_get_transfer(&in, &transfer))
        node_handlers.transfer(node, transfer.id);
    else if (wire_get_notice(&in, &notice))
        node_handlers.notice(node, &notice);
    else if (wire_get_refused(&in, &refused))
        node_handlers.refused(node, refused.id);
    else if (wire_get_peer_lost(&in, &lost))
        node_handlers.peer_lost(node, lost.peer);
    else if (wire_get_leave(&in, &leave))
        node_handlers.leave(node, leave.order);
    else
        link_close(node->link, "it sent a malformed message");
    return true;
}

void node_drop_output(struct node *node)
{
    node->printing =
        node->printing == PRINTING || node->printing == PRINTING_LAST ? PRINTING_LAST : NOT_PRINTING;
}

void node_take_loss(struct node *node, const char *why)
{
    node->link = NULL;
    problem_set(&node->problem, "the connection was lost: %s", why);
    node_drop_output(node);
    if (!node->greeting) {
        if (!client_ending() && node->handle) log_error("node %s: %s", node->name.text, node->problem.text);
        node_handlers.lost(node);
    }
    while (node->calls) {
        struct call *call = node->calls;
        DL_DELETE(node->calls, call);
        settle(call, NODE_LOST, (struct blob){0});
    }
    node_handlers.calls_failed(node);
}

static bool take_report(struct link *link, struct blob message)
{
    return node_take_report(link->owner, message);
}

static void lose(struct link *link, const char *why)
{
    node_take_loss(link->owner, why);
}

void node_log_interruption(const struct node_name *name, const char *why)
{
    if (why)
        log_info("node %s: cut off, and dialling again: %s", name->text, why);
    else
        log_info("node %s: resumed", name->text);
}

static void log_interruption(struct link *link, const char *why)
{
    node_log_interruption(&((const struct node *)link->owner)->name, why);
}

static const struct link_handlers handlers = {take_report, lose, log_interruption};

void node_take_link(struct node *node, struct link *link)
{
    node->link = link;
    link->handlers = &handlers;
    link->owner = node;
}

bool node_attach(struct node *node, const struct connection *connection)
{
    node->plain_data = connection->terms.plain_data;
    node->distance = distance_of(connection);
    node->link = distance_open_link(&client_loop, connection, &handlers, node);
    return node->link || FAIL(&node->problem, "out of memory, threads or file descriptors");
}
