/* A link's packer, the notes that the two ends exchange, and whether packing pays. */
#pragma once

#include "net/packing/drain.h"
#include "net/packing/meter.h"
#include "net/packing/packing.h"
#include "net/packing/part.h"

/* A note is a u32 kind, and then: */
enum note {
    NOTE_TERMS,           /* a u32 */
    NOTE_RATE,            /* a u64 sample of the direction towards its sender */
    NOTE_KEPT,            /* hints */
    NOTE_RESOLVED,        /* the oldest reference in a message has served, or has been refilled */
    NOTE_MESSAGE_MISSING, /* it has failed */
    NOTE_MESSAGE_REFILL,  /* a part */
    NOTE_BULK_MISSING,    /* the u64s of a transfer's id, an offset and a size */
    NOTE_BULK_REFILL,     /* a part */
    NOTE_PRESUMED_FAST,
};

struct refill {
    bool is_asked;
    struct bytes part; /* empty until it has come */
};

struct packed_messages {
    struct codec codec;
    struct reference *references; /* that are not resolved yet, oldest first */
    struct bytes arrived;         /* of the message that is being put together */
    struct refill refill;
    struct stopwatch watch;
};

/* Only the bulk thread uses more than `refill`. */
struct packed_transfers {
    struct codec codec;
    struct bytes rows, leaving, arriving, block;
    size_t left, delivered; /* of `leaving` and of `block` */
    struct refill refill;
    struct stopwatch watch;
    struct drain drain;
    bool goes_on_probing;
};

struct packing {
    struct packer packer;
    struct link *link;
    uint32_t terms;
    const struct block_store *store;
    content_finder *find_contents;
    transfer_finder *find_transfer;
    bool peer_keeps;
    struct bytes hints;
    struct meter in, out;
    int64_t fast_until, slow_until; /* whatever `out` says */
    bool is_presumed_fast;          /* while `out` has no rate */
    size_t unmeasured;              /* bytes that have been packed since `out` got a rate, references aside */
    struct packed_messages messages;
    struct packed_transfers transfers;
};

static inline struct packing *packing_of(const struct packer *packer)
{
    return CONTAINER_OF(packer, struct packing, packer);
}

void packing_tell(struct packing *packing, enum note note, struct blob body);
/* Sends a block that a reference has stood for. */
void packing_refill(struct packing *packing, enum note note, struct blob block);
void refill_take(struct packing *packing, struct refill *refill, struct blob part);

/* Makes a reference of the part, if the other end has it. */
void packing_refer(struct packing *packing, struct part *part);
/* Keeps a part that has arrived, if it is to be kept. Needs no lock. Tell the other end if it returns true.
 */
bool packing_keep(const struct packing *packing, const struct part *part, const uint8_t *block);
void packing_tell_kept(struct packing *packing, const struct part *part);

/* A frame has arrived. */
void packing_stop_watch(struct packing *packing, struct stopwatch *watch);

bool packing_counts_as_fast(const struct packing *packing);
bool packing_pays(const struct packing *packing, bool for_bulk);
/* The share of a block that compressing must save to be worth its time. */
double packing_least_saving(const struct packing *packing);
/* Compressed frames are too short to show that a link is fast, so now and then a few are not compressed. */
bool packing_probes(const struct packing *packing);
