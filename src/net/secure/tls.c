#include "net/secure/tls.h"

#include "base/containers.h"
#include "base/settings.h"
#include "net/secure/groups.h"
#include "net/secure/kernel.h"
#include "net/secure/reason.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define POLICY_HINT "check what OpenSSL's configuration (openssl.cnf, OPENSSL_CONF) allows"

struct tls {
    struct cipher cipher;
    SSL *ssl;
    struct keys keys;                       /* during the handshake */
    uint8_t key_name[SHA256_DIGEST_LENGTH]; /* under which a caller offers its key */
    size_t key_index;
    enum tls_traffic traffic;
    struct key connection_key;
    bool starved; /* OpenSSL has asked for bytes that are not there; any other failure is final */
    enum { NO_KEY_NAMED, KEY_UNKNOWN, KEY_KNOWN } named; /* by the caller, at a server */
    char failure[384];                                   /* of the handshake */
};

static const unsigned char application[] = {'y', 'o', 'n', 'd', 'e', 'r'};
static SSL_CTX *context;
static BIO_METHOD *buffers;
static struct problem obstacle; /* why there is no context */

static struct tls *tls_of(const struct stream *stream)
{
    return CONTAINER_OF(stream->cipher, struct tls, cipher);
}

/* OpenSSL's own socket BIO raises SIGPIPE, and makes a system call for each record. */
static int buffers_read(BIO *bio, char *to, size_t size, size_t *got)
{
    BIO_clear_retry_flags(bio);
    struct stream *stream = BIO_get_data(bio);
    *got = stream_read_raw(stream, to, size);
    tls_of(stream)->starved = *got == 0;
    if (*got == 0) BIO_set_retry_read(bio);
    return *got > 0;
}

static int buffers_write(BIO *bio, const char *from, size_t size, size_t *taken)
{
    struct stream *stream = BIO_get_data(bio);
    if (stream->kernel_encrypts) return 0; /* an alert, which would arrive as data */
    bytes_put(&stream->outgoing, from, size);
    *taken = size;
    return !stream->outgoing.failed;
}

static long buffers_control(BIO *bio, int command, long number, void *pointer)
{
    return command == BIO_CTRL_FLUSH ? 1 : kernel_tls_control(BIO_get_data(bio), command, number, pointer);
}

static SSL_SESSION *session_for_key(SSL *ssl, const struct key *key)
{
    static const unsigned char aes_128_gcm_sha256[] = {0x13, 0x01};
    SSL_SESSION *session = SSL_SESSION_new();
    if (session && SSL_SESSION_set1_master_key(session, key->bytes, KEY_SIZE) &&
        SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) &&
        SSL_SESSION_set1_id_context(session, application, sizeof application) &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

/* A key goes by its digest, so that a server with several knows which to try. */
static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **id, size_t *size,
                     SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    (void)digest; /* the one cipher suite has one digest */
    *id = SHA256(tls->keys.items->bytes, KEY_SIZE, tls->key_name);
    *size = sizeof tls->key_name;
    *session = session_for_key(ssl, tls->keys.items);
    return *session != NULL;
}

bool tls_flight_names(struct blob flight, const struct key *key)
{
    unsigned char name[SHA256_DIGEST_LENGTH];
    return SHA256(key->bytes, KEY_SIZE, name) && memmem(flight.data, flight.size, name, sizeof name);
}

static int find_key(SSL *ssl, const unsigned char *id, size_t size, SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    unsigned char name[SHA256_DIGEST_LENGTH];
    *session = NULL;
    for (size_t i = 0; i < tls->keys.count && !*session; i++) {
        SHA256(tls->keys.items[i].bytes, KEY_SIZE, name);
        if (!blob_equal((struct blob){id, size}, BLOB_OF(name))) continue;
        *session = session_for_key(ssl, &tls->keys.items[i]);
        tls->key_index = i;
    }
    tls->named = *session ? KEY_KNOWN : KEY_UNKNOWN;
    return *session != NULL;
}

static bool configure(SSL_CTX *made)
{
    /* With no trust anchors, no certificate can stand in for the key. */
    SSL_CTX_set_verify(made, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_psk_use_session_callback(made, offer_key);
    SSL_CTX_set_psk_find_session_callback(made, find_key);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_clear_options(made,
                          SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ENABLE_KTLS);
    return SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) && SSL_CTX_set_num_tickets(made, 0) &&
           SSL_CTX_set_max_early_data(made, 0) && SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256") &&
           SSL_CTX_set_session_id_context(made, application, sizeof application);
}

/* The error queue belongs to the calling thread, which may be the program's: leave nothing in it. */
static void note_damage(struct stream *stream)
{
    ERR_clear_error();
    if (!stream->failure) stream->failure = "the encrypted stream is damaged";
}

static size_t read_decrypted(struct stream *stream, void *to, size_t size)
{
    struct tls *tls = tls_of(stream);
    size_t total = 0, got = 0;
    tls->starved = false;
    while (total < size && SSL_read_ex(tls->ssl, (char *)to + total, size - total, &got)) total += got;
    if (total < size && !tls->starved) note_damage(stream);
    return total;
}

static size_t write_encrypted(struct stream *stream, struct blob data)
{
    size_t taken = 0;
    if (SSL_write_ex(tls_of(stream)->ssl, data.data, data.size, &taken)) return taken;
    note_damage(stream);
    return 0;
}

static void free_cipher(struct cipher *cipher)
{
    struct tls *tls = CONTAINER_OF(cipher, struct tls, cipher);
    SSL_free(tls->ssl);
    free(tls);
}

static struct tls *attach(struct stream *stream, struct keys keys)
{
    struct tls *tls = malloc(sizeof *tls);
    if (!tls) return NULL;
    *tls = (struct tls){{read_decrypted, write_encrypted, free_cipher}, SSL_new(context), keys};
    stream->cipher = &tls->cipher;
    BIO *bio = tls->ssl ? BIO_new(buffers) : NULL;
    if (!bio) return NULL;
    BIO_set_data(bio, stream);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_app_data(tls->ssl, tls);
    return tls;
}

/* A server that does not know the key answers with an internal error, and an impostor with a certificate. */
static bool is_about_key(const struct tls *tls)
{
    const unsigned long error = ERR_peek_last_error();
    const int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
    if (SSL_is_server(tls->ssl)) return tls->named == KEY_UNKNOWN;
    return reason == SSL_R_TLSV1_ALERT_INTERNAL_ERROR || reason == SSL_R_CERTIFICATE_VERIFY_FAILED;
}

/* Returns whether the handshake can go on, or has ended well. */
static bool step(struct stream *stream)
{
    struct tls *tls = tls_of(stream);
    tls->starved = false;
    if (SSL_do_handshake(tls->ssl) == 1 || tls->starved) return true;
    if (!stream->failure && !is_about_key(tls)) {
        snprintf(tls->failure, sizeof tls->failure, "TLS has failed: %s; " POLICY_HINT " at both ends",
                 reason_take().text);
        stream_flush(stream); /* the alert */
        stream->failure = tls->failure;
    }
    ERR_clear_error();
    return false;
}

static bool is_in_library_of(void (*function)(void), void (*other)(void))
{
    Dl_info one, two;
    return !dladdr((void *)function, &one) || !dladdr((void *)other, &two) ||
           one.dli_fbase == two.dli_fbase ||
           FAIL(&obstacle,
                "%s has taken the place of OpenSSL's functions; build Yonder with OpenSSL's static libraries",
                one.dli_fname);
}

/* In a build that uses the shared libraries, a mixture would crash. Only OpenSSL has the second of each pair.
 */
static bool is_genuine(void)
{
    return is_in_library_of((void (*)(void))SSL_new, (void (*)(void))SSL_CTX_new_ex) &&
           is_in_library_of((void (*)(void))BIO_new, (void (*)(void))OSSL_LIB_CTX_new);
}

static bool make_context(void)
{
    /* Where we are OpenSSL's first user it never shuts down, so the program's exit handlers can still work.
     */
    return OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL) && (context = SSL_CTX_new(TLS_method())) &&
           (buffers = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "yonder stream")) &&
           BIO_meth_set_read_ex(buffers, buffers_read) && BIO_meth_set_write_ex(buffers, buffers_write) &&
           BIO_meth_set_ctrl(buffers, buffers_control) && configure(context);
}

/* What the system's policy leaves to offer, if anything, shows only when a first flight is made. */
static bool adapt_to_policy(void)
{
    static const struct key any;
    struct stream stream = {.fd = -1};
    struct tls *tls = attach(&stream, (struct keys){&any, 1});
    const bool offered = tls && (SSL_connect(tls->ssl) == 1 || tls->starved) &&
                         groups_choose(context, bytes_blob(&stream.outgoing));
    if (stream.cipher) free_cipher(stream.cipher);
    bytes_free(&stream.incoming);
    bytes_free(&stream.outgoing);
    return offered;
}

static void set_up(void)
{
    if (!is_genuine() || (make_context() && adapt_to_policy())) return;
    problem_set(&obstacle, "OpenSSL cannot set up TLS 1.3 with AES-128-GCM: %s; " POLICY_HINT,
                reason_take().text);
    SSL_CTX_free(context);
    context = NULL;
}

/* OpenSSL 4 has no exit handler, and so outlives the destructors of its users. */
static bool run_before_cleanup(void (*handler)(void))
{
#if OPENSSL_VERSION_MAJOR < 4
    static atomic_bool registered;
    return !handler || atomic_exchange(&registered, true) || OPENSSL_atexit(handler);
#else
    (void)handler;
    return true;
#endif
}

bool tls_init(void (*before_cleanup)(void), struct problem *problem)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    if (!context) return FAIL(problem, "%s", obstacle.text);
    return run_before_cleanup(before_cleanup) || FAIL(problem, "out of memory");
}

bool tls_start(struct stream *stream, struct keys keys, bool serving, enum tls_traffic traffic)
{
    struct tls *tls = tls_init(NULL, &(struct problem){0}) ? attach(stream, keys) : NULL;
    if (!tls) {
        stream->failure = context ? "out of memory" : obstacle.text;
        return false;
    }
    tls->traffic = traffic;
    if (traffic == TLS_BULK && shortcut_enabled(SHORTCUT_KTLS)) SSL_set_options(tls->ssl, SSL_OP_ENABLE_KTLS);
    if (serving)
        SSL_set_accept_state(tls->ssl);
    else
        SSL_set_connect_state(tls->ssl);
    /* A step fails on a key that is named but not proved. SSL_session_reused would say no while the server
     * asks for a share of another group. */
    return step(stream) && (!serving || tls->named == KEY_KNOWN);
}

static bool derive_connection_key(struct tls *tls)
{
    static const char label[] = "EXPORTER-yonder-connection";
    return SSL_export_keying_material(tls->ssl, tls->connection_key.bytes, KEY_SIZE, label, strlen(label),
                                      NULL, 0, 0) == 1;
}

static bool conclude(const struct stream *stream)
{
    struct tls *tls = tls_of(stream);
    if (!SSL_session_reused(tls->ssl) || !derive_connection_key(tls)) return false;
    if (tls->traffic == TLS_BULK)
        log_debug("a bulk socket's records are encrypted by %s",
                  stream->kernel_encrypts ? "the kernel" : "OpenSSL");
    return true;
}

bool tls_finish(struct stream *stream, int64_t deadline)
{
    struct tls *tls = tls_of(stream);
    while (step(stream)) {
        if (SSL_is_init_finished(tls->ssl)) return conclude(stream);
        if (!stream_await(stream, deadline)) break;
    }
    return false;
}

size_t tls_key_index(const struct stream *stream)
{
    return stream->cipher ? tls_of(stream)->key_index : 0;
}

struct key tls_connection_key(const struct stream *stream)
{
    return stream->cipher ? tls_of(stream)->connection_key : (struct key){{0}};
}
