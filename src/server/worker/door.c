#include "server/worker/door.h"

#include "net/tcp/socket.h"
#include "net/tls.h"
#include "server/worker/peers.h"
#include "server/worker/session.h"

#include <sys/socket.h>
#include <unistd.h>

static void report(enum worker_news news, const struct problem *problem)
{
    struct worker_report message = {news, *problem};
    send(HANDOFF_FD, &message, sizeof message, MSG_NOSIGNAL);
}

static void name_caller(const struct caller *caller, char name[ADDRESS_TEXT_SIZE])
{
    struct address address;
    if (tcp_peer_address(caller->fd, &address))
        address_format(&address, name);
    else
        memcpy(name, "a local process", sizeof "a local process");
}

static bool admit_client(const struct worker_setup *setup, const struct key *key,
                         struct connection *connection)
{
    static const struct problem none;
    struct caller caller;
    while (handoff_receive_caller(HANDOFF_FD, &caller)) {
        struct problem problem;
        char name[ADDRESS_TEXT_SIZE];
        /* Meant for a client whose handshake has failed since. */
        if (caller.preamble.role != ROLE_MESSAGES || caller.preamble.peer) {
            close(caller.fd);
            continue;
        }
        name_caller(&caller, name);
        bool accepted = handshake_accept(&caller, key, setup->allow_plain_data, connection, &problem);
        report(accepted ? WORKER_CLAIMED : WORKER_REJECTED, &none);
        if (accepted) return session_start(connection, name);
        log_warning("refused %s: %s", name, problem.text);
    }
    return false;
}

void door_serve(const struct worker_setup *setup, const struct problem *drivers)
{
    const struct key *key = setup->has_key ? &setup->key : NULL;
    struct connection client;
    struct caller caller;
    if (key) tls_init(NULL);
    report(WORKER_READY, drivers);
    if (!admit_client(setup, key, &client)) return;
    for (bool joined = false; handoff_receive_caller(HANDOFF_FD, &caller);) {
        if (caller.preamble.peer) {
            peers_admit(&caller, setup->allow_plain_data);
            continue;
        }
        if (joined) {
            close(caller.fd);
            continue;
        }
        struct problem problem;
        struct stream *bulk = handshake_join(&caller, key, &client.terms, &problem);
        if (bulk)
            session_attach_bulk(bulk);
        else
            log_warning("refused a bulk stream: %s", problem.text);
        joined = bulk != NULL;
    }
}
