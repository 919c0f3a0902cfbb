/* The server's half of a handshake. */
#include "net/secure/tls.h"
#include "net/session/choice.h"
#include "net/session/handshake.h"
#include "net/transport/local.h"
#include "net/transport/tcp/socket.h"

#include <openssl/crypto.h>
#include <sys/random.h>

static bool authenticate(struct stream *stream, const struct caller *caller, struct keys keys,
                         struct problem *problem)
{
    if (local_is_socket(stream->fd))
        return local_peer_is_us(stream->fd) || FAIL(problem, "it is another user");
    if (caller->preamble.role == ROLE_PLAIN_BULK) return true; /* by its token alone */
    const enum tls_traffic traffic = caller->preamble.role == ROLE_BULK ? TLS_BULK : TLS_MESSAGES;
    if (keys.count && tls_start(stream, keys, true, traffic) &&
        tls_finish(stream, terms_short_deadline(caller->preamble.again)))
        return true;
    stream_flush(stream); /* the alert */
    return FAIL(problem, "%s", stream->failure ? stream->failure : "it does not have this server's key");
}

static bool hear_greeting(struct stream *stream, const struct caller *caller, struct terms *terms,
                          struct problem *problem)
{
    uint8_t greeting[GREETING_SIZE];
    struct preamble repeated;
    struct cursor in = cursor_over(BLOB_OF(greeting));
    if (!stream_read_all(stream, greeting, sizeof greeting,
                         stream->cipher ? terms_short_deadline(caller->preamble.again) : 0))
        return FAIL(problem, "%s", stream->failure);
    if (!preamble_get(&in, &repeated) || memcmp(&repeated, &caller->preamble, sizeof repeated) != 0)
        return FAIL(problem, "its preamble was changed on the way");
    terms_get(&in, terms);
    return true;
}

struct stream *handshake_identify(const struct caller *caller, struct keys keys, struct terms *shown,
                                  struct problem *problem)
{
    struct stream *stream = stream_open(caller->fd);
    problem_set(problem, "out of memory");
    if (!stream) return NULL;
    bytes_put(&stream->incoming, caller->opening, caller->preamble.opening_size);
    if (authenticate(stream, caller, keys, problem) && hear_greeting(stream, caller, shown, problem))
        return stream;
    stream_close(stream);
    return NULL;
}

static struct carrier *take_offer(const struct stream *stream, struct terms *terms, struct problem *obstacle)
{
    enum transport offered = terms->offer.transport;
    bool allowed = offered == TRANSPORT_SHM ? choice_allows_shm(local_is_socket(stream->fd))
                                            : offered == TRANSPORT_FABRIC && choice_allows_fabric(terms);
    struct carrier *carrier = allowed ? upgrade_take(stream, &terms->offer, obstacle) : NULL;
    if (!carrier) terms->offer.transport = TRANSPORT_AUTO;
    return carrier;
}

static bool welcome(struct stream *stream, struct terms *terms, struct problem *obstacle,
                    struct problem *problem)
{
    struct carrier *carrier = take_offer(stream, terms, obstacle);
    bool greeted = terms_send(stream, NULL, terms);
    if (carrier && greeted)
        upgrade_conclude(stream, carrier, obstacle);
    else if (carrier)
        carrier->type->close(carrier);
    return (greeted && !stream->failure) ||
           FAIL(problem, "%s", stream->failure ? stream->failure : "out of memory");
}

static bool is_direct(const struct stream *stream, const struct terms *shown)
{
    return shown->ports && shown->ports == tcp_ports(stream->fd, false);
}

bool handshake_grant(struct stream *stream, struct terms *terms, struct problem *problem)
{
    struct problem obstacle;
    return (getrandom(terms->token, TOKEN_SIZE, 0) == TOKEN_SIZE || FAIL(problem, "no random numbers")) &&
           welcome(stream, terms, &obstacle, problem) && choice_accepts_messages(stream, terms, problem);
}

bool handshake_accept(const struct caller *caller, struct keys keys, bool allow_plain_data,
                      struct connection *connection, struct problem *problem)
{
    struct terms *terms = &connection->terms;
    *connection = (struct connection){0};
    struct stream *stream = handshake_identify(caller, keys, terms, problem);
    if (!stream) return false;
    terms->plain_data &= allow_plain_data;
    terms->resumable &= shortcut_enabled(SHORTCUT_RESUME);
    terms->received = 0;
    terms->direct = is_direct(stream, terms);
    terms->skips_welcome = false;
    terms->streams = 0;
    bool entitled = caller->preamble.role == ROLE_MESSAGES && !caller->preamble.again;
    if ((entitled || FAIL(problem, "it has no right to this stream")) &&
        handshake_grant(stream, terms, problem)) {
        /* Shared memory and Unix sockets break only when a process has ended. */
        terms->resumable &= stream_is_encrypted(stream);
        terms->offer.transport = TRANSPORT_AUTO;
        connection->messages = stream;
    } else {
        stream_close(stream);
    }
    return connection->messages != NULL;
}

struct stream *handshake_join(const struct caller *caller, struct keys keys, const struct terms *granted,
                              struct terms *shown, struct problem *problem)
{
    struct stream *stream = handshake_identify(caller, keys, shown, problem);
    if (!stream) return NULL;
    struct problem obstacle = {"the client has not offered it"};
    bool entitled = caller->preamble.role == (granted->plain_data ? ROLE_PLAIN_BULK : ROLE_BULK) &&
                    CRYPTO_memcmp(shown->token, granted->token, TOKEN_SIZE) == 0;
    struct terms answer = *shown;
    answer.plain_data = granted->plain_data;
    answer.received = granted->received;
    answer.direct = is_direct(stream, shown);
    if ((entitled || FAIL(problem, "it has no right to this stream")) &&
        (shown->skips_welcome || welcome(stream, &answer, &obstacle, problem)) &&
        choice_accepts_bulk(stream, granted, &obstacle, problem))
        return stream;
    stream_close(stream);
    return NULL;
}

static bool hear_settings(struct stream *stream, bool (*take)(struct blob), struct problem *problem)
{
    const int64_t deadline = clock_now() + settings()->timeout;
    uint8_t header[sizeof(uint32_t)], body[LARGEST_SETTINGS];
    struct cursor in = cursor_over(BLOB_OF(header));
    if (!terms_send(stream, NULL, &(struct terms){0}) ||
        !stream_read_all(stream, header, sizeof header, deadline))
        return FAIL(problem, "%s", stream->failure ? stream->failure : "out of memory");
    const uint32_t size = cursor_u32(&in);
    if (size > sizeof body) return FAIL(problem, "its settings are too long");
    if (!stream_read_all(stream, body, size, deadline)) return FAIL(problem, "%s", stream->failure);
    if (!take((struct blob){body, size})) return FAIL(problem, "its settings are not those of a driver");
    stream_write_all(stream, BLOB_OF((uint8_t){1}), deadline);
    return true;
}

bool handshake_take_settings(const struct caller *caller, struct keys keys,
                             bool (*take)(struct blob settings), struct problem *problem)
{
    struct stream *stream = handshake_identify(caller, keys, &(struct terms){0}, problem);
    const bool taken = stream && hear_settings(stream, take, problem);
    stream_close(stream);
    return taken;
}

struct stream *handshake_accept_control(const struct caller *caller, struct keys keys, struct terms *terms,
                                        struct problem *problem)
{
    struct stream *stream = handshake_identify(caller, keys, terms, problem);
    if (!stream || terms_send(stream, NULL, &(struct terms){0})) return stream;
    problem_set(problem, "%s", stream->failure ? stream->failure : "out of memory");
    stream_close(stream);
    return NULL;
}
