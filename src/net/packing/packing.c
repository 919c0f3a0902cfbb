#include "net/packing/packing.h"

#include "net/packing/hints.h"
#include "net/packing/messages.h"
#include "net/packing/transfers.h"
#include "net/transport/tcp/socket.h"

#include <sys/param.h>

/* ---- Notes ---- */

/* This first list, even an empty one, says that blocks are kept. */
static void list_kept(struct packing *packing)
{
    struct bytes hints = {0};
    packing->store->list(&hints);
    hints.size = MIN(hints.size, MOST_HINTS * sizeof(uint32_t));
    hints_sort(&hints);
    packing_tell(packing, NOTE_KEPT, bytes_blob(&hints));
    bytes_free(&hints);
}

static void take_terms(struct packing *packing, uint32_t terms)
{
    packing->terms = terms;
    packing->packer.is_active = true;
    if (packing->store && terms & PACKING_KEEPS) list_kept(packing);
}

static void take_kept(struct packing *packing, struct cursor *in)
{
    packing->peer_keeps = packing->find_contents && packing->terms & PACKING_KEEPS;
    while (in->left) hints_add(&packing->hints, cursor_u32(in));
}

static void take_rate(struct packing *packing, uint64_t rate)
{
    const bool paid = packing_pays(packing, true);
    meter_add_sample(&packing->out, MAX(rate, 1));
    if (packing->out.rate) packing->unmeasured = 0;
    if (packing_pays(packing, true) != paid)
        log_debug("a link carries %lu MB/s, so it %s packing", packing->out.rate / 1000000,
                  paid ? "stops" : "starts");
}

static void take_note(struct packer *packer, struct blob body)
{
    struct packing *packing = packing_of(packer);
    struct cursor in = cursor_over(body);
    const uint32_t note = cursor_u32(&in);
    if (in.failed || packer->is_active == (note == NOTE_TERMS)) {
        link_close(packing->link, "it sent a note out of turn");
        return;
    }
    switch (note) {
    case NOTE_TERMS: take_terms(packing, cursor_u32(&in)); break;
    case NOTE_PRESUMED_FAST: packing->is_presumed_fast = true; break;
    case NOTE_RATE: take_rate(packing, cursor_u64(&in)); break;
    case NOTE_KEPT: take_kept(packing, &in); break;
    case NOTE_RESOLVED:
    case NOTE_MESSAGE_MISSING: messages_take_outcome(packing, note == NOTE_MESSAGE_MISSING); break;
    case NOTE_MESSAGE_REFILL:
        refill_take(packing, &packing->messages.refill, cursor_take(&in, in.left));
        break;
    case NOTE_BULK_MISSING: transfers_take_missing(packing, &in); break;
    case NOTE_BULK_REFILL: transfers_take_refill(packing, cursor_take(&in, in.left)); break;
    default: in.failed = true;
    }
    if (in.failed || in.left) link_close(packing->link, "it sent a malformed note");
}

/* ---- Beginning and ending ---- */

static bool packs_bulk(const struct packer *packer)
{
    return packing_pays(packing_of(packer), true);
}

static void free_packing(struct packer *packer)
{
    struct packing *packing = packing_of(packer);
    messages_free(&packing->messages);
    transfers_free(&packing->transfers);
    bytes_free(&packing->hints);
    free(packing);
}

static struct packing *attach(struct link *link)
{
    static const struct packer_type type = {.pack_message = messages_pack,
                                            .take_part = messages_take_part,
                                            .take_note = take_note,
                                            .time_message = messages_time,
                                            .packs_bulk = packs_bulk,
                                            .free = free_packing,
                                            .send_block = transfers_send_block,
                                            .receive_block = transfers_receive_block,
                                            .time_bulk = transfers_time};
    struct packing *packing = calloc(1, sizeof *packing);
    if (!packing) {
        link_close(link, "out of memory");
        return NULL;
    }
    packing->packer.type = &type;
    packing->link = link;
    link->bulk.packer = &packing->packer;
    return packing;
}

static bool stays_on_this_machine(int fd)
{
    struct address own, peer;
    return tcp_own_address(fd, &own) && tcp_peer_address(fd, &peer) &&
           (strcmp(own.host, peer.host) == 0 || strncmp(peer.host, "127.", 4) == 0);
}

void packing_offer(struct link *link, const struct connection *connection, uint32_t terms,
                   content_finder *find)
{
    const struct stream *stream = link->stream;
    const int64_t round_trip = connection->terms.direct && !stream->carrier ? tcp_round_trip(stream->fd) : 0;
    const bool is_near = round_trip && round_trip < NEAREST_FAR;
    const bool is_fast = stream->carrier || (is_near && stays_on_this_machine(stream->fd));
    if (!(terms & (PACKING_COMPRESSES | PACKING_KEEPS)) || (is_fast && !(terms & PACKING_FORCED))) return;
    struct packing *packing = attach(link);
    if (!packing) return;
    packing->find_contents = find;
    take_terms(packing, (terms & ~(uint32_t)PACKING_NEAR) | (is_near ? PACKING_NEAR : 0));
    packing_tell(packing, NOTE_TERMS, BLOB_OF(packing->terms));
}

void packing_accept(struct link *link, const struct block_store *store)
{
    struct packing *packing = attach(link);
    if (packing) packing->store = store;
}

void packing_find_transfers(struct link *link, transfer_finder *find)
{
    if (link->bulk.packer) packing_of(link->bulk.packer)->find_transfer = find;
}

bool packing_may_be_fast(const struct link *link)
{
    return link->bulk.packer &&
           (packing_of(link->bulk.packer)->terms & (PACKING_NEAR | PACKING_FORCED)) == PACKING_NEAR;
}

bool packing_is_fast(const struct link *link)
{
    return packing_counts_as_fast(packing_of(link->bulk.packer));
}

void packing_presume_fast(struct link *link)
{
    struct packing *packing = packing_of(link->bulk.packer);
    packing->is_presumed_fast = true;
    packing_tell(packing, NOTE_PRESUMED_FAST, (struct blob){0});
}

uint64_t packing_rate(const struct link *link)
{
    if (!link->bulk.packer) return 0;
    const struct packing *packing = packing_of(link->bulk.packer);
    const uint64_t in = packing->in.peak, out = packing->out.peak;
    return in && out ? MIN(in, out) : MAX(in, out);
}
