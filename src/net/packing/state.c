#include "net/packing/state.h"

#include "net/link/send.h"
#include "net/packing/hints.h"

#include <sys/param.h>

/* In bytes a second. Hashing and compressing keep up with little more than the first. */
enum {
    FAST_RATE = 450 * 1000 * 1000,
    COMPRESSING_RATE = 500 * 1000 * 1000,
    ASSUMED_RATE = 100 * 1000 * 1000
};

/* What a near link packs before its rate is known, and any between two probes at the assumed rate. A probe
 * is to make two samples. */
enum { TRIAL_BYTES = 8 << 20, PROBE_INTERVAL = 128 << 20, PROBE_BYTES = 5 * PACKED_BLOCK };

/* ---- Notes ---- */

void packing_tell(struct packing *packing, enum note note, struct blob body)
{
    struct link *link = packing->link;
    struct bytes *out = output_begin_frame(&link->output, FRAME_NOTE);
    bytes_put(out, &(uint32_t){note}, sizeof(uint32_t));
    bytes_put(out, body.data, body.size);
    link_end_frame(link);
    if (note == NOTE_KEPT || note == NOTE_RESOLVED || note == NOTE_TERMS)
        loop_batch_started(link->loop);
    else
        link_flush(link);
}

void packing_refill(struct packing *packing, enum note note, struct blob block)
{
    struct bytes packed = {0};
    struct part part = part_of(block, true);
    hints_remove(&packing->hints, block_hint(&part.name));
    part_put(&part, &packing->messages.codec, packing_least_saving(packing), &packed);
    if (packed.failed) link_close(packing->link, "out of memory");
    packing_tell(packing, note, bytes_blob(&packed));
    bytes_free(&packed);
}

void refill_take(struct packing *packing, struct refill *refill, struct blob part)
{
    struct part found;
    if (!refill->is_asked || refill->part.size || !part_get(part, &found) || found.form == PART_REFERENCE) {
        link_close(packing->link, "it sent a block that was not asked for");
        return;
    }
    bytes_put(&refill->part, part.data, part.size);
    if (refill->part.failed) link_close(packing->link, "out of memory");
}

/* ---- Keeping ---- */

void packing_refer(struct packing *packing, struct part *part)
{
    if (part->is_named && hints_have(&packing->hints, block_hint(&part->name)))
        part->form = PART_REFERENCE;
    else
        packing->unmeasured += part->size;
}

bool packing_keep(const struct packing *packing, const struct part *part, const uint8_t *block)
{
    return packing->store && part->is_named && part->form != PART_REFERENCE &&
           packing->store->put(&part->name, (struct blob){block, part->size});
}

void packing_tell_kept(struct packing *packing, const struct part *part)
{
    const uint32_t hint = block_hint(&part->name);
    packing_tell(packing, NOTE_KEPT, BLOB_OF(hint));
}

/* ---- The rate ---- */

void packing_stop_watch(struct packing *packing, struct stopwatch *watch)
{
    const bool takes_short = !(packing->terms & PACKING_NEAR);
    if (watch->size && meter_add(&packing->in, watch, takes_short))
        packing_tell(packing, NOTE_RATE, BLOB_OF(packing->in.samples[0]));
    *watch = (struct stopwatch){0};
}

bool packing_counts_as_fast(const struct packing *packing)
{
    if (packing->terms & PACKING_FORCED) return false;
    if (packing->fast_until && clock_now() < packing->fast_until) return true;
    if (packing->slow_until && clock_now() < packing->slow_until) return false;
    return packing->out.rate ? packing->out.rate >= FAST_RATE : packing->is_presumed_fast;
}

bool packing_pays(const struct packing *packing, bool for_bulk)
{
    if (!(packing->terms & PACKING_COMPRESSES) && !packing->peer_keeps) return false;
    if (packing_counts_as_fast(packing)) return false;
    /* A transfer soon shows the rate, but short messages never do. */
    return for_bulk || packing->out.rate || packing->slow_until ||
           (packing->terms & (PACKING_NEAR | PACKING_FORCED)) != PACKING_NEAR ||
           packing->unmeasured < TRIAL_BYTES;
}

double packing_least_saving(const struct packing *packing)
{
    if (!(packing->terms & PACKING_COMPRESSES)) return 1;
    const uint64_t rate = packing->terms & PACKING_FORCED ? 0
                          : packing->out.rate             ? packing->out.rate
                                                          : ASSUMED_RATE;
    return MAX((double)rate / COMPRESSING_RATE, 1.0 / 16);
}

static bool is_in_probe(size_t count, size_t start)
{
    return count > start && count <= start + PROBE_BYTES;
}

bool packing_probes(const struct packing *packing)
{
    const uint64_t rate = packing->out.rate;
    const size_t count = packing->unmeasured;
    const size_t interval = MAX((uint64_t)PROBE_INTERVAL * ASSUMED_RATE / (rate ? rate : ASSUMED_RATE), 1);
    if (packing->terms & PACKING_FORCED) return false;
    if (!rate && packing->terms & PACKING_NEAR &&
        (is_in_probe(count, TRIAL_BYTES) || is_in_probe(count, 4UL * TRIAL_BYTES)))
        return true;
    return count > interval && is_in_probe(count % interval, 0);
}
