/* Fewer bytes on a slow link. Large messages and bulk transfers are cut into blocks. Each is compressed, or
 * replaced by a reference if the other end has said that it keeps it. Where a reference fails, that end asks
 * for a refill, so the link's owner sees only a pause. Call everything with the loop's lock held. */
#pragma once

#include "net/link/state.h"
#include "net/packing/store.h"
#include "net/session/handshake.h"

/* The round trip from which a link counts as far. */
#define NEAREST_FAR (400 * MICROSECOND)

/* The end that has dialled chooses these for both. */
enum packing_term {
    PACKING_COMPRESSES = 1 << 0,
    PACKING_KEEPS = 1 << 1,  /* the other end is to keep what this one sends */
    PACKING_FORCED = 1 << 2, /* the link counts as slow, whatever is measured */
    PACKING_NEAR = 1 << 3,   /* it is direct and short, so it may well be fast */
};

/* Appends a struct range for each run of a message that is worth keeping, in their order. */
typedef void content_finder(struct blob message, struct bytes *ranges);
/* Where a transfer's data is, or NULL if it has ended. */
typedef const struct region *transfer_finder(const struct link *link, uint64_t id);

/* At the end that has dialled, before its first message. Does nothing for a link that is sure to be fast.
 * `find` may be NULL without PACKING_KEEPS. */
void packing_offer(struct link *link, const struct connection *connection, uint32_t terms,
                   content_finder *find);
/* At the other end, before it reads. `store` may be NULL. */
void packing_accept(struct link *link, const struct block_store *store);

/* Lets pieces that are marked `is_repeatable` be kept. */
void packing_find_transfers(struct link *link, transfer_finder *find);

/* Whether it packs only until it proves fast. The other two are for such a link. */
bool packing_may_be_fast(const struct link *link);
bool packing_is_fast(const struct link *link);
/* It then packs only once it proves slow. */
void packing_presume_fast(struct link *link);

/* The most bytes a second that its slower direction has carried, or 0 if that is not known. */
uint64_t packing_rate(const struct link *link);
