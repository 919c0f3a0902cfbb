/* The host's memory in a command: small amounts travel with the command or its `done`, the rest on the bulk
 * stream once the worker says that the command is running. */
#pragma once

#include "base/intervals.h"
#include "net/link/link.h"

struct command;

enum direction {
    NO_TRANSFER,
    TO_HOST,
    FROM_HOST,
    RESULT, /* a few bytes that always come with `done` */
};

struct payload {
    enum direction direction;
    struct region host;
    struct range destination; /* the addresses to which the operation copies `host` at its end, if it does */
    struct interval expected;
    /* Where the data moves between workers instead. */
    uint32_t peer;
    uint64_t transfer;
    /* From when the command leaves. */
    bool streamed;
    enum { UNMOVED, MOVING, MOVED } motion;
    uint8_t *copy; /* packed, in place of `host` when the data is sent a second time */
    struct piece piece;
    struct interval filling;
};

/* Notes that the command is going to fill `host`, until payload_forget at its end. */
void payload_expect(struct payload *payload);
void payload_forget(struct payload *payload);
/* Whether any such command, sent or not, has some of these addresses. */
bool payloads_expected(struct range addresses);

/* Whether its data is small enough to travel with the command, or with its `done`. */
bool payload_is_small(const struct command *command);

/* Chooses the way when the command leaves. Returns the data that goes with it, packed in `scratch` if need
 * be. */
struct blob payload_begin(struct command *command, struct bytes *scratch);
/* These return false if the worker has broken the protocol. */
bool payload_stream(struct command *command);
bool payload_take(struct command *command, struct blob data);
/* For a command that goes to another worker. It takes `copy` over, which may be NULL. */
void payload_rewind(struct payload *payload, uint8_t *copy);
void payload_end(struct command *command);

/* Has a command wait for those that have left and are yet to fill some of these addresses. */
void payloads_wait_for_filling(struct command *command, struct range addresses);

/* One of those commands, or NULL. */
const struct command *payloads_first_filling(struct range addresses);

/* Whether a worker is going to ask for data. */
bool payloads_streaming(void);
