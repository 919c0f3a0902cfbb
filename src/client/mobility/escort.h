/* An escort stands between a node and its worker while the node's objects may have to be carried to another.
 * It can hold the node's messages back, and the client above then sees only a slow node: commands stay under
 * way, and calls wait. Whatever a worker has been sent ends without further messages, so holding them brings
 * it to rest. */
#pragma once

#include "client/mobility/inventory.h"
#include "client/mobility/journal.h"

/* The messages that wait. */
struct gate {
    bool is_shut;
    struct bytes messages; /* each after its u64 size */
    size_t commands, calls;
    bool is_needed;       /* some are more than releases */
    uint64_t last_serial; /* of the instances from before it was shut */
    bool saw_failure; /* since then, on which messages that wait may depend; only this worker knows of it */
    bool is_expected; /* so no more data is to move directly from or to the node */
};

/* What would bring the node's objects back after a loss. */
struct backup {
    struct inventory inventory;
    struct bytes amendments;
    struct journal journal;
    bool is_kept;       /* the journal is being written, and has all since the checkpoint */
    bool is_told;       /* to the user: that it is not */
    uint64_t unprinted; /* bytes of output that a replay is yet to repeat */
};

struct escort {
    struct node *node;
    struct host *home;      /* NULL while the node is parked; without a link once that is lost */
    bool is_over;           /* the node has no escort any more */
    bool is_given_up;       /* it will be over once the home's link has closed */
    uint32_t order;         /* to leave, as the home has last given it */
    uint64_t sent, reports; /* counts of messages */
    uint64_t ends;          /* of commands and calls */
    struct gate gate;
    struct backup backup;
    struct inventory *move;  /* while there is one */
    bool devices[ID_STRIDE]; /* by id: those that another worker must have */
};

/* For a node with a link. NULL when memory has run out. */
struct escort *escort_open(struct node *node);
/* Gives the node its link back. The gate must be open. */
void escort_dismiss(struct escort *escort);
/* Has the node count as lost. */
void escort_give_up(struct escort *escort, const char *why);
/* Once it is over. It may wait. */
void escort_free(struct escort *escort);

static inline bool escort_is_over(void *escort)
{
    return ((struct escort *)escort)->is_over;
}

static inline bool escort_has_home(const struct escort *escort)
{
    return !escort->is_over && !escort->is_given_up && escort->home && escort->home->link;
}

void escort_shut(struct escort *escort);
/* Whether the worker has ended all that it was sent. */
bool escort_is_at_rest(const struct escort *escort);
/* Does nothing without a home. */
void escort_open_gate(struct escort *escort);

/* With the gate shut: the node has no worker from now on. Returns the old one, for the caller to free. */
struct host *escort_leave_home(struct escort *escort);
/* With the gate shut, and no home: the host is the node's worker from now on. */
void escort_take_home(struct escort *escort, struct host *host);

/* Starts the journal afresh. With `keeps` false, there is none. */
void escort_restart_journal(struct escort *escort, bool keeps);

/* The escort_handlers. */
void escort_send(struct escort *escort, struct blob message);
size_t escort_backlog(const struct escort *escort);
void escort_note_change(struct escort *escort, uint64_t id, struct range range);
void escort_note_stream(struct escort *escort, uint64_t id, const struct region *host, bool to_host);
void escort_note_for_replay(struct escort *escort, uint64_t id, struct blob request);
void escort_note_obstacle(struct escort *escort, const char *what);
bool escort_allows_direct(const struct escort *escort);
