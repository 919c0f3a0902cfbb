/* A byte stream over one connected endpoint: the state that the files of this folder share.
 *
 * The stream is a sequence of messages, each of which fills one of the receiver's slots and costs a credit.
 * A DATA message holds bytes. A LOAN says where in the sender's memory the next bytes lie; the receiver reads
 * them from there and repays it. Credits and repayments ride in the header of any message, or else in a NOTE.
 * Notes cost no credit, so they pass even when nobody takes the stream's bytes. */
#pragma once

#include "net/transport/carrier.h"
#include "net/transport/fabric/device.h"

enum {
    SLOT_SIZE = 8 << 10,
    CREDITS = 32,
    LOANS = 4, /* open at once, so that registering one overlaps with moving another */
    READS = LOANS,
    /* The notes that can be under way: two of half the credits, the repayments and the greeting. */
    RECEIVE_SLOTS = CREDITS + 2 + LOANS + 1,
    SEND_SLOTS = 18,
    BOUNCE_SIZE = 128 << 10,
    SMALLEST_LOAN = 64 << 10, /* below this, a copy is cheaper than a registration and a round trip */
    USUAL_LOAN = 1 << 20,     /* LOANS of these fit the usual limit on locked memory, 8 MiB */
    LARGEST_LOAN = USUAL_LOAN + SMALLEST_LOAN,
    COOKIE_SIZE = 16,
    CONNECTION_DATA_SIZE = 256, /* the most that a provider lets a peer attach to a request or an answer */
};

enum message_kind { MESSAGE_NOTE = 1, MESSAGE_DATA, MESSAGE_LOAN };

struct message_header {
    uint16_t kind, credits, repayments, unused;
};

struct loan_terms {
    uint64_t address, key, size;
};

struct channel;

/* What a completion points at. */
struct operation {
    void (*complete)(struct channel *channel, struct operation *operation, size_t size);
};

struct send_slot {
    struct operation operation;
    uint8_t *memory;
    bool vital; /* the peer must not miss its message */
    struct send_slot *next;
};

struct loan {
    struct fabric_pin *pin;
    size_t size;
};

struct sender {
    struct send_slot slots[SEND_SLOTS], *free_slots;
    unsigned free_count, credits;
    unsigned credits_owed, repayments_owed;
    unsigned unconfirmed;     /* vital messages that may not have arrived */
    struct loan loans[LOANS]; /* a ring */
    unsigned first_loan, loan_count;
    size_t on_loan, repaid; /* bytes; the caller has yet to hear of the repaid ones */
    size_t unlendable;      /* the next bytes, which could not or may not be registered */
};

struct receive_slot {
    struct operation operation;
    uint8_t *memory;
    /* What is left of its message: one of these. */
    struct cursor data;
    struct loan_terms loan;
    struct receive_slot *prev, *next;
};

struct read {
    struct operation operation;
    struct fabric_pin *pin; /* NULL for the bounce buffer */
    size_t size;
    bool done, ends_loan;
};

/* The stream goes on with `fetched` or `bounced`, then the reads, then the arrivals. */
struct receiver {
    struct receive_slot slots[RECEIVE_SLOTS], *arrivals;
    unsigned credits_spent;   /* by the peer, and not yet returned */
    bool heard, has_gap;      /* after a malformed message, nothing counts */
    struct read reads[READS]; /* a ring */
    unsigned first_read, read_count;
    size_t fetched, fetching; /* bytes in the caller's lent memory, and on their way there */
    uint8_t *room;            /* the lent memory after those, as long as there are any */
    size_t room_size;
    uint8_t *bounce;
    struct cursor bounced;
};

/* An event or completion queue, with the descriptor that the carrier's own watches. */
struct queue {
    struct fid *fid;
    int fd;
};

struct channel {
    struct carrier carrier;
    struct fabric_device *device;
    const char *end; /* why it has ended, which becomes `failure` once the caller has had all that arrived */
    char end_text[160];

    struct fid_ep *endpoint;
    struct queue events, completions;
    int64_t next_look_at_events;
    uint8_t *memory; /* the slots and the bounce buffer */
    struct fabric_pin *memory_pin;

    bool initiator, established, connected;
    uint8_t cookie[COOKIE_SIZE];
    struct fid_pep *listener;
    struct queue requests;
    int timer;
    int64_t deadline;

    struct sender sender;
    struct receiver receiver;
};

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* carrier.c */

/* NULL with a problem. */
struct channel *fabric_channel_new(struct fabric_device *device, struct problem *problem);
/* Keeps the first reason. `error` is one of libfabric's, or 0. The next progress closes the endpoint. */
void fabric_end(struct channel *channel, const char *reason, long error);
/* Whether an operation was posted. If not, either the provider is busy or the channel has ended. */
bool fabric_posted(struct channel *channel, long result);
/* Handles what has happened. Without `thorough` it makes no system call on hardware, most of the time. */
void fabric_progress(struct channel *channel, bool thorough);

/* queues.c */

bool fabric_watch(struct channel *channel, int fd, struct problem *problem);
void fabric_unwatch(struct channel *channel, int fd);
bool fabric_open_events(struct channel *channel, struct queue *queue, struct problem *problem);
bool fabric_open_completions(struct channel *channel, struct problem *problem);
void fabric_close_queue(struct channel *channel, struct queue *queue);
/* Empties the carrier's descriptor and has the queues signal it. Returns false if one has work waiting. */
bool fabric_arm_queues(struct channel *channel);
/* Returns whether there were any. */
bool fabric_read_completions(struct channel *channel);
void fabric_read_events(struct channel *channel);

/* connecting.c */

bool fabric_connect(struct channel *channel);
/* Closes whatever serves the connection. The device touches no memory of ours from here on. */
void fabric_disconnect(struct channel *channel);

/* sending.c */

void fabric_sender_start(struct channel *channel, uint8_t *memory);
bool fabric_post(struct channel *channel, enum message_kind kind, struct blob body);
bool fabric_note_is_due(const struct channel *channel);
/* Takes the credits and repayments of a header. Returns false if they were never owed. */
bool fabric_sender_hear(struct channel *channel, const struct message_header *header);
bool fabric_can_send(const struct channel *channel);
size_t fabric_send(struct channel *channel, const uint8_t *from, size_t size, bool lent);
bool fabric_delivered(const struct channel *channel);
void fabric_cancel_loans(struct channel *channel);

/* receiving.c */

/* Posts the receives. Returns 0 or an error of libfabric. */
long fabric_receiver_start(struct channel *channel, uint8_t *memory);
void fabric_fetch_more(struct channel *channel);
bool fabric_can_receive(const struct channel *channel);
size_t fabric_receive(struct channel *channel, uint8_t *to, size_t size, bool lent);
/* Forgets the stream from the first byte that is still in the peer's memory. */
void fabric_cancel_reads(struct channel *channel);
