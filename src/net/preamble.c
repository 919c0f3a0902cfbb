#include "net/preamble.h"

#include <sys/socket.h>

static const uint32_t magic = 'Y' | 'N' << 8 | 'D' << 16 | 'R' << 24;

void preamble_put(struct bytes *out, const struct preamble *preamble)
{
    uint32_t words[] = {magic, preamble->version, preamble->role, preamble->peer, preamble->opening_size};
    bytes_put(out, words, sizeof words);
    bytes_put(out, preamble->id.bytes, CONNECTION_ID_SIZE);
}

bool preamble_get(struct cursor *in, struct preamble *preamble)
{
    bool ours = cursor_u32(in) == magic;
    preamble->version = cursor_u32(in);
    preamble->role = cursor_u32(in);
    preamble->peer = cursor_u32(in);
    preamble->opening_size = cursor_u32(in);
    cursor_read(in, preamble->id.bytes, CONNECTION_ID_SIZE);
    return ours && !in->failed && preamble->role >= ROLE_MESSAGES && preamble->role <= ROLE_PLAIN_BULK &&
           preamble->opening_size > 0 && preamble->opening_size <= LARGEST_OPENING;
}

void answer_send(int fd, enum verdict verdict)
{
    uint32_t words[] = {magic, PROTOCOL_VERSION, verdict};
    sendto(fd, words, sizeof words, MSG_NOSIGNAL, NULL, 0); /* a fresh socket has room */
}

bool answer_get(struct cursor *in, uint32_t *version, uint32_t *verdict)
{
    bool ours = cursor_u32(in) == magic;
    *version = cursor_u32(in);
    *verdict = cursor_u32(in);
    return ours && !in->failed;
}
