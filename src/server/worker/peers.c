#include "server/worker/peers.h"

#include "base/containers.h"
#include "net/reception.h"
#include "server/worker/requests.h"
#include "server/worker/session.h"

#include <stdio.h>
#include <unistd.h>

/* It may come before the command that it is for. */
struct signal {
    uint64_t transfer;
    cl_int status;
    UT_hash_handle hh;
};

struct peer {
    uint32_t id;
    struct key key;
    bool plain_data;
    enum { EXPECTED, ADMITTED, DIALLED } door;
    struct reception reception; /* only its link, if this end has dialled */
    struct signal *signals;
    UT_hash_handle hh;
};

static struct peer *peers;

static struct peer *find(uint32_t id)
{
    struct peer *peer;
    HASH_FIND(hh, peers, &id, sizeof id, peer);
    return peer;
}

struct link *peer_link(uint32_t id)
{
    const struct peer *peer = find(id);
    return peer ? peer->reception.link : NULL;
}

/* ---- Signals ---- */

static void note_signal(struct peer *peer, uint64_t transfer, cl_int status)
{
    struct signal *signal = malloc(sizeof *signal);
    if (!signal) session_refuse("out of memory");
    *signal = (struct signal){transfer, status};
    HASH_ADD(hh, peer->signals, transfer, sizeof transfer, signal);
    if (!signal->hh.tbl) session_refuse("out of memory");
    session_wake();
}

void peer_signal(uint32_t id, uint64_t transfer)
{
    struct link *link = peer_link(id);
    if (!link) return;
    WIRE_PUT(link_begin(link), transfer, transfer);
    link_end(link);
    session_hurry();
}

cl_int peer_take_signal(uint32_t id, uint64_t transfer)
{
    struct peer *peer = find(id);
    struct signal *signal;
    if (!peer || !peer->reception.link) return CL_OUT_OF_RESOURCES;
    HASH_FIND(hh, peer->signals, &transfer, sizeof transfer, signal);
    if (!signal) return CL_QUEUED;
    cl_int status = signal->status;
    HASH_DEL(peer->signals, signal);
    free(signal);
    return status;
}

cl_int serve_call_off(const struct wire_call_off *asked, struct request *request)
{
    (void)request;
    SESSION_LOCKED;
    struct peer *peer = find(asked->peer);
    if (peer) note_signal(peer, asked->transfer, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    return CL_SUCCESS;
}

cl_int serve_drop_peer(const struct wire_drop_peer *asked, struct request *request)
{
    (void)request;
    SESSION_LOCKED;
    struct link *link = peer_link(asked->peer);
    if (link) link_close(link, "the client has lost that node");
    return CL_SUCCESS;
}

static bool take_message(struct link *link, struct blob message)
{
    struct cursor in = cursor_over(message);
    struct wire_transfer signal;
    if (wire_get_transfer(&in, &signal))
        note_signal(link->owner, signal.id, CL_COMPLETE);
    else
        link_close(link, "it sent a malformed message");
    return true;
}

static void lose(struct link *link, const char *why)
{
    log_debug("a link to another node has ended: %s", why);
    struct peer *peer = link->owner;
    peer->reception.link = NULL;
    WIRE_PUT(link_begin(session_link()), peer_lost, peer->id);
    link_end(session_link());
    session_wake();
}

/* ---- Meeting ---- */

static const struct link_handlers handlers = {take_message, lose};

static struct peer *add(uint32_t id, struct blob key, bool plain_data)
{
    SESSION_LOCKED;
    if (id == 0 || find(id) || key.size != KEY_SIZE) session_refuse("it announced a node wrongly");
    struct peer *peer = malloc(sizeof *peer);
    if (!peer) session_refuse("out of memory");
    *peer = (struct peer){.id = id, .plain_data = plain_data};
    memcpy(peer->key.bytes, key.data, KEY_SIZE);
    HASH_ADD(hh, peers, id, sizeof id, peer);
    if (!peer->hh.tbl) session_refuse("out of memory");
    return peer;
}

cl_int serve_expect_peer(const struct wire_expect_peer *asked, struct request *request)
{
    (void)request;
    add(asked->peer, asked->key, asked->plain_data);
    return CL_SUCCESS;
}

static struct peer *find_locking(uint32_t id)
{
    SESSION_LOCKED;
    return find(id);
}

static bool accept_peer(struct peer *peer, const struct caller *caller, bool allow_plain_data,
                        struct problem *problem)
{
    struct connection connection;
    if (!handshake_accept(caller, (struct keys){&peer->key, 1}, allow_plain_data && peer->plain_data,
                          &connection, problem))
        return false;
    SESSION_LOCKED;
    peer->door = ADMITTED;
    return reception_open(&peer->reception, &session_loop, &connection, &handlers, peer) ||
           FAIL(problem, "out of memory");
}

bool peers_admit(const struct caller *caller, bool allow_plain_data, struct problem *problem)
{
    struct peer *peer = find_locking(caller->preamble.peer);
    if (peer && peer->door == EXPECTED) return accept_peer(peer, caller, allow_plain_data, problem);
    if (peer && peer->door == ADMITTED) return reception_take(&peer->reception, caller, problem);
    close(caller->fd);
    return FAIL(problem, "the client has not announced it");
}

struct dial {
    struct errand errand;
    struct request request;
    struct peer *peer;
    struct destination destination;
    struct problem problem;
    bool reached;
};

static void run_dial(struct errand *errand)
{
    struct dial *dial = (struct dial *)errand;
    struct connection connection;
    if (!handshake_dial(&dial->destination, &connection, &dial->problem)) return;
    SESSION_LOCKED;
    dial->peer->reception.link = link_open(&session_loop, &connection, &handlers, dial->peer);
    dial->reached = dial->peer->reception.link != NULL;
}

static void finish_dial(struct errand *errand)
{
    struct dial *dial = (struct dial *)errand;
    if (!dial->reached)
        WIRE_PUT(&dial->request.answer, value, {dial->problem.text, strlen(dial->problem.text)});
    request_reply(&dial->request, dial->reached ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    free(dial);
}

cl_int serve_dial_peer(const struct wire_dial_peer *asked, struct request *request)
{
    struct dial *dial = asked->connection.size == CONNECTION_ID_SIZE ? calloc(1, sizeof *dial) : NULL;
    if (!dial) return CL_OUT_OF_HOST_MEMORY;
    dial->errand = (struct errand){.run = run_dial, .finish = finish_dial};
    dial->request.ticket = request->ticket;
    request->ticket = 0;
    dial->peer = add(asked->peer, asked->key, false);
    dial->peer->door = DIALLED;
    struct destination *to = &dial->destination;
    *to = (struct destination){.address.port = (uint16_t)asked->port,
                               .key = dial->peer->key,
                               .peer = asked->known_as,
                               .plain_data = asked->plain_data,
                               .resumable = shortcut_enabled(SHORTCUT_RESUME)};
    snprintf(to->address.host, sizeof to->address.host, "%s", asked->host);
    if (asked->port == 0) to->local_name = to->address.host;
    memcpy(&to->id, asked->connection.data, sizeof to->id);
    session_run_errand(&dial->errand);
    return CL_SUCCESS;
}
