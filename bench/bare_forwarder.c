/* The least that an encrypted forwarder can do, as a limit to compare with. It has no objects, verifies no
 * peer and never sleeps, so run it only inside scripts/two-hosts.
 *
 *   bare-forwarder serve ADDRESS PORT PEM-FILE      (a key and its certificate)
 *   bare-forwarder call ADDRESS PORT
 *
 * The caller prints the median time of an empty kernel's round trip, and the rate of a one-way stream. */
#include "bench/opencl/measure.h"
#include "bench/opencl/rig.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 64, STREAM_BYTES = 256 << 20, SOCKET_CHUNK = 256 << 10 };
enum { KERNEL_SAMPLES = 10000, STREAM_SAMPLES = 5 };
enum request { KERNEL, STREAM, QUIT };

static char message[MESSAGE_BYTES], payload[STREAM_BYTES];

static void receive(SSL *tls, char *to, int left)
{
    while (left) {
        const int got = SSL_read(tls, to, left);
        if (got > 0) {
            to += got;
            left -= got;
        } else {
            REQUIRE(SSL_get_error(tls, got) == SSL_ERROR_WANT_READ, "cannot receive");
            sched_yield();
        }
    }
}

static void transmit(SSL *tls, const char *from, int size)
{
    BIO *buffer = SSL_get_wbio(tls);
    int sent;
    while ((sent = SSL_write(tls, from, size)) <= 0)
        REQUIRE(SSL_get_error(tls, sent) == SSL_ERROR_WANT_WRITE, "cannot send");
    while (BIO_flush(buffer) <= 0) REQUIRE(BIO_should_retry(buffer), "cannot send");
}

/* Only the server has a certificate. */
static SSL *new_tls(const char *pem_file)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    REQUIRE(context && SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"), "cannot set up TLS");
    SSL_CTX_set_num_tickets(context, 0);
    if (pem_file) {
        REQUIRE(SSL_CTX_use_certificate_file(context, pem_file, SSL_FILETYPE_PEM) == 1, "bad certificate");
        REQUIRE(SSL_CTX_use_PrivateKey_file(context, pem_file, SSL_FILETYPE_PEM) == 1, "bad key");
    }
    SSL *tls = SSL_new(context);
    REQUIRE(tls, "cannot set up TLS");
    SSL_CTX_free(context);
    return tls;
}

static SSL *secure(int fd, const char *pem_file)
{
    SSL *tls = new_tls(pem_file);
    /* A system call for each 16 KiB record is slow, so both directions are buffered. */
    BIO *buffer = BIO_new(BIO_f_buffer());
    REQUIRE(buffer && BIO_set_buffer_size(buffer, SOCKET_CHUNK), "out of memory");
    BIO_push(buffer, BIO_new_socket(fd, BIO_CLOSE));
    SSL_set_bio(tls, buffer, buffer);
    REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "cannot set TCP_NODELAY");
    REQUIRE((pem_file ? SSL_accept(tls) : SSL_connect(tls)) == 1, "the handshake failed");
    REQUIRE(fcntl(fd, F_SETFL, O_NONBLOCK) == 0, "cannot set O_NONBLOCK");
    return tls;
}

static void serve(SSL *tls)
{
    static struct rig rig;
    rig_open(&rig, sizeof(cl_uint));
    for (receive(tls, message, MESSAGE_BYTES); message[0] != QUIT; receive(tls, message, MESSAGE_BYTES)) {
        if (message[0] == STREAM) {
            receive(tls, payload, STREAM_BYTES);
        } else {
            rig_launch(&rig, rig.nop, 1);
            rig_finish(&rig);
        }
        transmit(tls, message, MESSAGE_BYTES);
    }
}

static void send_request(SSL *tls, enum request request)
{
    message[0] = (char)request;
    transmit(tls, message, MESSAGE_BYTES);
    if (request == STREAM) transmit(tls, payload, STREAM_BYTES);
}

static double median_seconds(SSL *tls, enum request request, size_t count)
{
    static double samples[KERNEL_SAMPLES];
    for (size_t i = 0; i < count; i++) {
        const double start = seconds_now();
        send_request(tls, request);
        receive(tls, message, MESSAGE_BYTES);
        samples[i] = seconds_now() - start;
    }
    return median(samples, count);
}

static void call(SSL *tls)
{
    memset(payload, 1, STREAM_BYTES); /* untouched pages would all be the same cached page of zeros */
    report("roundtrip", median_seconds(tls, KERNEL, KERNEL_SAMPLES) * 1e6, "us");
    report("stream", STREAM_BYTES / 1e6 / median_seconds(tls, STREAM, STREAM_SAMPLES), "MB/s");
    send_request(tls, QUIT);
}

/* `attach` is bind or connect. */
static int open_socket(const char *host, const char *port, __typeof__(connect) *attach)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *address;
    REQUIRE(getaddrinfo(host, port, &hints, &address) == 0, "bad address or port");
    const int fd = socket(address->ai_family, SOCK_STREAM, 0);
    REQUIRE(fd >= 0 && attach(fd, address->ai_addr, address->ai_addrlen) == 0, "cannot use that address");
    freeaddrinfo(address);
    return fd;
}

static int accept_one(int listener)
{
    REQUIRE(listen(listener, 1) == 0, "cannot listen");
    const int fd = accept(listener, NULL, NULL);
    REQUIRE(fd >= 0, "cannot accept");
    close(listener);
    return fd;
}

int main(int argc, char **argv)
{
    SSL *tls;
    if (argc == 5 && strcmp(argv[1], "serve") == 0) {
        tls = secure(accept_one(open_socket(argv[2], argv[3], bind)), argv[4]);
        serve(tls);
    } else if (argc == 4 && strcmp(argv[1], "call") == 0) {
        tls = secure(open_socket(argv[2], argv[3], connect), NULL);
        call(tls);
    } else {
        fputs("usage: bare-forwarder serve ADDRESS PORT PEM-FILE | call ADDRESS PORT\n", stderr);
        return 2;
    }
    SSL_free(tls);
    return EXIT_SUCCESS;
}
