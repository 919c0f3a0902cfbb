/* What a command comes after, and the list of the commands that nothing holds back any more. */
#pragma once

#include "client/schedule/event.h"

enum dependency_kind {
    /* The command fails if the event does. On one unit the worker does the waiting. */
    ON_SUCCESS,
    /* The same, but the command is then prepared again, and may get its data from elsewhere. Until that is
     * ruled out, its own event stays CL_QUEUED, so that no later command can pass it. */
    ON_DELIVERY,
    /* It stays on the client until the event has ended, in whatever way. */
    ON_END,
    /* It stays on the client until the event's command has left it, for whichever unit. */
    ON_SENDING,
    /* The event is the one before it in an in-order queue, which the worker keeps to by itself. */
    ON_QUEUE_ORDER,
};

struct dependencies {
    struct dependency *list;
    size_t count;
    unsigned blockers;   /* hold it back on the client */
    unsigned deliveries; /* have not succeeded yet */
    struct command *next_ready;
};

void dependency_add(struct command *command, cl_event event, enum dependency_kind kind);
/* Gives a command of our own all that another one waits for. */
void dependencies_copy(struct command *to, const struct command *from);
void dependencies_free(struct command *command);

/* The event's status has changed. */
void dependencies_review(cl_event event);

/* CL_SUCCESS, unless an event that it needs has failed. */
cl_int dependencies_check(struct command *command);
/* If a delivery has failed, forgets all deliveries and returns that one's error. */
cl_int dependencies_take_failed_delivery(struct command *command);
/* Whether all that it still waits for are commands of its own queue. */
bool dependencies_are_in_queue(const struct command *command);
/* Appends the events that it comes after and that have not ended, with the one before it in an in-order
 * queue. */
void dependencies_put_events(const struct command *command, struct bytes *events);
bool dependencies_have_ended(const struct command *command);
/* Appends the ids of the commands that the worker has to wait for. */
void dependencies_put_ids(const struct command *command, struct bytes *ids);

/* Takes one blocker away. With the last, the command is ready. */
void command_unblock(struct command *command);
void command_set_ready(struct command *command);
bool commands_are_ready(void);
/* The one that has been ready for longest, or NULL. */
struct command *commands_take_ready(void);
