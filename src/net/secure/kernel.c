#include "net/secure/kernel.h"

#include <openssl/bio.h>
#include <openssl/err.h>

/* <openssl/bio.h> reserves this number, but gives it no name. */
enum { CONTROL_SET_KTLS = 72 };

/* Only OpenSSL's socket BIO knows the form of `key`. Nothing is written through it, so it raises no SIGPIPE.
 */
static bool give_key(int fd, long direction, void *key)
{
    ERR_set_mark();
    BIO *socket = BIO_new_socket(fd, BIO_NOCLOSE);
    const bool taken = socket && BIO_ctrl(socket, CONTROL_SET_KTLS, direction, key) > 0;
    BIO_free(socket);
    ERR_pop_to_mark();
    return taken;
}

long kernel_tls_control(struct stream *stream, int command, long number, void *pointer)
{
    if (command == BIO_CTRL_GET_KTLS_SEND) return stream->kernel_encrypts;
    const bool offers_sending_key = command == CONTROL_SET_KTLS && number != 0;
    /* The handshake's records must leave first, or they would be encrypted twice. */
    if (!offers_sending_key || !stream_flush(stream) || !give_key(stream->fd, number, pointer)) return 0;
    stream->kernel_encrypts = true;
    return 1;
}
