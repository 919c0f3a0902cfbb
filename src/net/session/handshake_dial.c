/* The caller's half of a handshake. */
#include "net/event/blocking.h"
#include "net/secure/tls.h"
#include "net/session/choice.h"
#include "net/session/handshake.h"
#include "net/transport/local.h"
#include "net/transport/striped.h"
#include "net/transport/tcp/socket.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_TRIES = 4 };

/* The handshake on one socket. */
struct call {
    struct stream *stream;
    struct destination *to;
    struct preamble preamble;
    const struct key *key; /* NULL without TLS */
    int64_t deadline;
};

/* What a first dial starts while the message stream's handshake is under way. Any of it may fail, and is then
 * done again in its turn. */
struct head_start {
    struct destination *origin;
    int bulk_socket, presence_socket; /* connecting, or -1 */
    struct call bulk;                 /* has a stream once its first flight has left */
};

/* Queues the preamble ahead of the first flight: TLS's if there is a key, else the greeting itself. */
static bool send_opening(struct stream *stream, struct preamble *preamble, const struct key *key,
                         const struct terms *terms)
{
    const enum tls_traffic traffic = preamble->role == ROLE_BULK ? TLS_BULK : TLS_MESSAGES;
    if (key && !tls_start(stream, (struct keys){key, 1}, false, traffic)) return false;
    if (stream->outgoing.size > LARGEST_OPENING) {
        stream->failure =
            "TLS's first flight is too long; have OpenSSL's configuration send fewer key shares";
        return false;
    }
    struct bytes flight = stream->outgoing;
    stream->outgoing = (struct bytes){0};
    preamble->opening_size = key ? (uint32_t)flight.size : GREETING_SIZE;
    preamble_put(&stream->outgoing, preamble);
    bytes_put(&stream->outgoing, flight.data, flight.size);
    bytes_free(&flight);
    return key || terms_send(stream, preamble, terms);
}

static bool hear_reason(struct stream *stream, int64_t deadline, struct problem *problem)
{
    size_t got = 0;
    while (got < sizeof problem->text - 1 && stream_await(stream, deadline))
        got += stream_read_raw(stream, problem->text + got, sizeof problem->text - 1 - got);
    problem->text[got] = '\0';
    return got > 0;
}

/* Returns false, with both ends' versions as the problem. */
static bool exchange_releases(struct stream *stream, uint32_t protocol, int64_t deadline,
                              struct problem *problem)
{
    struct problem told;
    send(stream->fd, YONDER_VERSION, strlen(YONDER_VERSION), MSG_NOSIGNAL);
    hear_reason(stream, deadline, &told);
    version_explain(problem, false, protocol, (struct blob){told.text, strlen(told.text)});
    return false;
}

static bool hear_answer(struct stream *stream, struct destination *to, struct problem *problem)
{
    uint8_t answer[ANSWER_SIZE];
    int64_t deadline = terms_short_deadline(to->again);
    to->step = DIAL_ANSWER;
    for (size_t got = 0; got < sizeof answer;
         got += stream_read_raw(stream, answer + got, sizeof answer - got))
        if (!stream_await(stream, deadline))
            return FAIL(problem, "%s; check that 'yonder serve' is what listens there", stream->failure);
    uint32_t version, verdict;
    struct cursor in = cursor_over(BLOB_OF(answer));
    if (!answer_get(&in, &version, &verdict))
        return FAIL(problem, "what listens there is not a Yonder server; check the port");
    to->step = verdict == VERDICT_VERSION ? DIAL_VERSION : DIAL_ADMISSION;
    to->gone = verdict == VERDICT_UNKNOWN_CONNECTION || verdict == VERDICT_ENDED;
    if (verdict == VERDICT_VERSION) return exchange_releases(stream, version, deadline, problem);
    if (verdict == VERDICT_ENDED && hear_reason(stream, deadline, problem)) return false;
    if (verdict == VERDICT_DRAINED) return FAIL(problem, NODE_IS_DRAINED);
    if (to->gone) return FAIL(problem, "the server has lost this connection");
    return verdict == VERDICT_GO_ON || FAIL(problem, "the server cannot take a client now; see its log");
}

static bool broke_off(const struct call *call, struct problem *problem)
{
    return FAIL(problem, "the handshake broke off: %s; see the server's log",
                call->stream->failure ? call->stream->failure : "out of memory");
}

/* ---- The steps of a call ---- */

static bool call_begin(struct call *call, enum role role, const struct terms *terms, struct problem *problem)
{
    const struct destination *to = call->to;
    call->preamble = (struct preamble){PROTOCOL_VERSION, role, to->again, to->peer, .id = to->id};
    call->key = to->local_name || role == ROLE_PLAIN_BULK ? NULL : &to->key;
    call->deadline = to->again ? terms_short_deadline(true) : clock_now() + settings()->timeout;
    return send_opening(call->stream, &call->preamble, call->key, terms) ||
           FAIL(problem, "cannot call the server: %s",
                call->stream->failure ? call->stream->failure : "out of memory");
}

static bool call_greet(struct call *call, const struct terms *terms, struct problem *problem)
{
    char fingerprint[FINGERPRINT_SIZE];
    if (!hear_answer(call->stream, call->to, problem)) return false;
    if (!call->key) return true; /* the greeting was its opening */
    if (tls_finish(call->stream, call->deadline))
        return terms_send(call->stream, &call->preamble, terms) || broke_off(call, problem);
    if (call->stream->failure) return broke_off(call, problem);
    call->to->step = DIAL_KEY;
    return FAIL(problem,
                "the server's key differs from ours (fingerprint %s); copy its key file here, as 'yonder "
                "key' on the server explains",
                key_fingerprint(call->key, fingerprint));
}

static bool call_hear_welcome(struct call *call, struct terms *terms, struct problem *problem)
{
    uint8_t welcome[TERMS_SIZE];
    if (!stream_read_all(call->stream, welcome, sizeof welcome, call->deadline))
        return broke_off(call, problem);
    struct cursor in = cursor_over(BLOB_OF(welcome));
    terms_get(&in, terms);
    call->to->step = DIAL_TERMS;
    return true;
}

/* ---- The head start ---- */

/* Where the connection's later sockets go, and under which key. */
static struct destination origin_of(const struct destination *destination, const struct stream *messages)
{
    struct destination origin = *destination;
    if (destination->again) return origin;
    origin.key = tls_connection_key(messages);
    if (origin.local_name)
        snprintf(origin.address.host, sizeof origin.address.host, "%s", destination->local_name);
    else
        tcp_peer_address(messages->fd, &origin.address); /* a name may stand for several machines */
    return origin;
}

/* Whether a plain bulk stream is granted shows only in the welcome. */
static bool allows_head_start(const struct destination *to)
{
    return shortcut_enabled(SHORTCUT_OVERLAP) && !to->again && !to->local_name && !to->plain_data;
}

/* The connection's key exists now, and its worker is known to the listener. */
static void begin_later_calls(struct head_start *ahead, const struct call *messages)
{
    struct call *bulk = &ahead->bulk;
    const int fd = tcp_take_started(&ahead->bulk_socket, terms_short_deadline(false));
    *ahead->origin = origin_of(messages->to, messages->stream);
    *bulk = (struct call){fd < 0 ? NULL : stream_open(fd), ahead->origin};
    if (!bulk->stream) return;
    if (!call_begin(bulk, ROLE_BULK, &(struct terms){0}, &(struct problem){0})) {
        stream_close(bulk->stream);
        bulk->stream = NULL;
        return;
    }
    stream_flush(bulk->stream);
    if (messages->to->resumable) ahead->presence_socket = tcp_start_beside(fd);
}

static void end_head_start(const struct head_start *ahead)
{
    if (ahead->bulk_socket >= 0) close(ahead->bulk_socket);
    if (ahead->presence_socket >= 0) close(ahead->presence_socket);
    stream_close(ahead->bulk.stream);
}

/* ---- Whole calls ---- */

static bool call_on(struct call *call, enum role role, struct terms *terms, struct head_start *ahead,
                    struct problem *problem)
{
    if (ahead) ahead->bulk_socket = tcp_start_beside(call->stream->fd);
    if (!call_begin(call, role, terms, problem) || !call_greet(call, terms, problem)) return false;
    if (ahead) begin_later_calls(ahead, call);
    return call_hear_welcome(call, terms, problem);
}

/* Takes the carrier over, if there is one. Why the stream has stayed on its socket goes to `obstacle`. */
static bool conclude_offer(struct stream *stream, struct carrier *carrier, bool called,
                           const struct terms *terms, struct problem *obstacle, struct problem *problem)
{
    if (carrier && called && terms->offer.transport) {
        upgrade_conclude(stream, carrier, obstacle);
    } else if (carrier) {
        carrier->type->close(carrier);
        problem_set(obstacle, "the server has declined; see its log");
    }
    return called && (!stream->failure || FAIL(problem, "the handshake broke off: %s", stream->failure));
}

/* Offers what `terms` name. */
static bool call_and_upgrade(struct call *call, enum role role, struct terms *terms, struct head_start *ahead,
                             struct problem *obstacle, struct problem *problem)
{
    struct stream *stream = call->stream;
    struct carrier *carrier = terms->offer.transport ? upgrade_offer(stream, &terms->offer, obstacle) : NULL;
    bool called = call_on(call, role, terms, ahead, problem);
    return conclude_offer(stream, carrier, called, terms, obstacle, problem);
}

static struct stream *call(struct destination *to, enum role role, struct terms *terms,
                           struct head_start *ahead, struct problem *obstacle, struct problem *problem)
{
    to->step = DIAL_CONNECT;
    /* TCP repeats its call only after a second, and then ever more rarely. */
    int64_t deadline = MIN(terms_short_deadline(to->again), to->again ? clock_now() + SECOND : NEVER);
    int fd = to->local_name ? local_connect(to->local_name, problem)
                            : tcp_connect(&to->address, deadline, problem);
    to->refused = fd < 0 && !to->local_name && errno == ECONNREFUSED;
    if (fd < 0) return NULL;
    terms->ports = tcp_ports(fd, true);
    struct stream *stream = stream_open(fd);
    if (stream ? call_and_upgrade(&(struct call){stream, to}, role, terms, ahead, obstacle, problem)
               : FAIL(problem, "out of memory"))
        return stream;
    stream_close(stream);
    return NULL;
}

/* TLS proves the worker, and a new stream without an offer has nothing else to learn from a welcome. */
static struct stream *finish_early_bulk(struct call *bulk, struct terms *terms, struct problem *obstacle,
                                        struct problem *problem)
{
    struct stream *stream = bulk->stream;
    struct carrier *carrier = terms->offer.transport ? upgrade_offer(stream, &terms->offer, obstacle) : NULL;
    terms->ports = tcp_ports(stream->fd, true);
    terms->skips_welcome = !carrier;
    bool called = call_greet(bulk, terms, problem) && (!carrier || call_hear_welcome(bulk, terms, problem));
    if (!conclude_offer(stream, carrier, called, terms, obstacle, problem)) return NULL;
    bulk->stream = NULL;
    return stream;
}

/* A crowded listener drops sockets that have been silent, as one that was opened ahead has. */
static bool was_dropped(const struct call *early)
{
    const struct stream *stream = early->stream;
    return early->to->step == DIAL_ANSWER &&
           (stream->error || recv(stream->fd, &(char){0}, 1, MSG_PEEK) == 0);
}

static struct stream *call_bulk(struct connection *connection, struct call *early, struct terms *joining,
                                struct problem *obstacle, struct problem *problem)
{
    if (early->stream) {
        struct terms terms = *joining;
        struct stream *stream = finish_early_bulk(early, &terms, obstacle, problem);
        if (stream || !was_dropped(early)) return stream;
    }
    return call(&connection->origin, joining->plain_data ? ROLE_PLAIN_BULK : ROLE_BULK, joining, NULL,
                obstacle, problem);
}

/* One after another, so that both ends have them in the same order. */
static bool add_parts(struct connection *connection, struct problem *problem)
{
    struct parts parts = {{connection->bulk}, 1};
    connection->bulk = NULL;
    while (parts.count < connection->terms.streams) {
        struct terms joining = connection->terms;
        joining.received = connection->origin.bulk_received;
        joining.offer = (struct offer){TRANSPORT_AUTO};
        struct stream *part =
            call(&connection->origin, ROLE_BULK, &joining, NULL, &(struct problem){0}, problem);
        if (!part) {
            parts_close(&parts);
            return false;
        }
        parts.streams[parts.count++] = part;
    }
    connection->bulk = striped_open(&parts);
    if (!connection->bulk) return FAIL(problem, "out of memory, threads or file descriptors");
    log_debug("bulk data is spread over %u stream(s)", connection->terms.streams);
    return true;
}

static bool dial_bulk(const struct destination *destination, struct connection *connection,
                      struct head_start *ahead, struct problem *problem)
{
    struct destination *to = &connection->origin;
    struct terms joining = connection->terms;
    struct problem obstacle = {0};
    *to = origin_of(destination, connection->messages);
    joining.received = to->bulk_received;
    joining.offer = choice_for_bulk(connection->messages, &connection->terms, &obstacle);
    connection->bulk = call_bulk(connection, &ahead->bulk, &joining, &obstacle, problem);
    connection->bulk_received = joining.received;
    connection->terms.direct = joining.direct;
    to->again = true;
    return connection->bulk &&
           choice_accepts_bulk(connection->bulk, &connection->terms, &obstacle, problem) &&
           (!connection->terms.streams || add_parts(connection, problem));
}

static struct stream *open_presence(const struct destination *destination,
                                    const struct connection *connection, struct head_start *ahead)
{
    const struct destination *origin = &connection->origin;
    const struct preamble preamble = {.again = destination->again, .peer = origin->peer, .id = origin->id};
    const int64_t deadline = terms_short_deadline(true);
    int fd = tcp_take_started(&ahead->presence_socket, deadline);
    if (fd < 0) fd = tcp_connect(&origin->address, deadline, &(struct problem){0});
    return fd < 0 ? NULL
                  : presence_open(fd, preamble, &origin->key, BLOB_OF(connection->terms.token), deadline);
}

/* So that the server will not take this process's end for sleep. */
static void prepare_departure(const struct destination *destination, struct connection *connection,
                              struct head_start *ahead)
{
    const struct destination *origin = &connection->origin;
    if (connection->terms.resumable && connection->terms.direct)
        connection->presence = open_presence(destination, connection, ahead);
    if (destination->again || destination->peer || !stream_is_encrypted(connection->messages)) return;
    connection->exit_report = exit_report_make(&origin->address, &origin->id, &origin->key);
    exit_report_deposit(&connection->exit_report);
    exit_reports_send_postponed(&origin->address);
}

static bool send_settings(struct destination *to, struct problem *problem)
{
    const uint32_t size = (uint32_t)to->settings.size;
    uint8_t taken = 0;
    if (to->settings.size > LARGEST_SETTINGS)
        return FAIL(problem, "the program's driver settings take more than %d bytes", LARGEST_SETTINGS);
    struct stream *stream = call(to, ROLE_SETTINGS, &(struct terms){0}, NULL, &(struct problem){0}, problem);
    if (!stream) return false;
    const int64_t deadline = clock_now() + settings()->timeout;
    if (stream_write_all(stream, BLOB_OF(size), deadline) && stream_write_all(stream, to->settings, deadline))
        stream_read_all(stream, &taken, sizeof taken, deadline);
    stream_close(stream);
    return taken || FAIL(problem, "the server has not taken the program's driver settings; see its log");
}

static bool dial_streams(struct destination *destination, struct connection *connection,
                         struct head_start *ahead, struct problem *problem)
{
    struct terms *terms = &connection->terms;
    struct problem obstacle;
    *connection = (struct connection){.terms = {.plain_data = destination->plain_data,
                                                .resumable = destination->resumable,
                                                .received = destination->received,
                                                .streams = destination->streams}};
    if (!destination->again && destination->settings.size && !send_settings(destination, problem))
        return false;
    if (!destination->again && choice_allows_shm(destination->local_name))
        terms->offer.transport = TRANSPORT_SHM;
    connection->messages = call(destination, ROLE_MESSAGES, terms,
                                allows_head_start(destination) ? ahead : NULL, &obstacle, problem);
    terms->plain_data &= destination->plain_data;
    terms->streams = MIN(terms->streams, destination->streams);
    terms->resumable &= connection->messages && stream_is_encrypted(connection->messages);
    if (!connection->messages || !choice_accepts_messages(connection->messages, terms, problem) ||
        !dial_bulk(destination, connection, ahead, problem)) {
        handshake_discard(connection);
        return false;
    }
    destination->step = DIAL_DONE;
    log_debug("messages travel by %s, and bulk data by %s", stream_transport(connection->messages),
              stream_transport(connection->bulk));
    prepare_departure(destination, connection, ahead);
    return true;
}

static bool dial_once(struct destination *destination, struct connection *connection, struct problem *problem)
{
    struct head_start ahead = {&connection->origin, .bulk_socket = -1, .presence_socket = -1};
    const bool reached = dial_streams(destination, connection, &ahead, problem);
    end_head_start(&ahead);
    return reached;
}

/* A server gives up on a handshake in which this process is stopped, and may still hold its id. */
bool handshake_dial(struct destination *destination, struct connection *connection, struct problem *problem)
{
    for (int tries = 1;; tries++) {
        const unsigned stops = blocking_stops();
        if (dial_once(destination, connection, problem)) return true;
        bool may_repeat =
            blocking_stops() != stops && tries < MOST_TRIES && !destination->again && !destination->peer;
        if (!may_repeat || getrandom(&destination->id, CONNECTION_ID_SIZE, 0) != CONNECTION_ID_SIZE)
            return false;
    }
}

struct stream *handshake_dial_control(struct destination *destination, struct terms *terms,
                                      struct problem *problem)
{
    for (int tries = 1;; tries++) {
        const unsigned stops = blocking_stops();
        *terms = (struct terms){0};
        struct stream *stream = call(destination, ROLE_CONTROL, terms, NULL, &(struct problem){0}, problem);
        if (stream || blocking_stops() == stops || tries == MOST_TRIES) return stream;
    }
}

void handshake_discard(const struct connection *connection)
{
    stream_close(connection->messages);
    stream_close(connection->bulk);
    stream_close(connection->presence);
}
