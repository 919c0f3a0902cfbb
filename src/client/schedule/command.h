/* A command, from its enqueue call to its end.
 *
 * It stays on the client while it waits for a user event, for a command on another unit, for one that is
 * still here, or for room in its queue's window. So a worker gets only what can run without the program's
 * help, and commands are prepared in an order in which they could run.
 *
 * What it does is typed data that names the client's objects: a structure that starts with the command. It is
 * encoded when it leaves, for the worker that its unit is bound to then. */
#pragma once

#include "client/schedule/dependency.h"
#include "client/schedule/payload.h"

/* A kind of command. All but `encode` may be NULL. */
struct operation {
    const char *name;
    /* Runs once nothing holds the command back, and may add more to wait for. It runs again after
     * command_defer, and after a delivery has failed. */
    cl_int (*prepare)(struct command *command);
    /* Appends the records that follow `command` on the wire. */
    void (*encode)(const struct command *command, struct bytes *out);
    /* Runs just before the event ends, however far the command has come. Returns the event's status. */
    cl_int (*end)(struct command *command, cl_int status);
    /* Takes the data of its success, in place of a payload. Returns false if that is malformed. */
    bool (*take)(struct command *command, struct blob data);
};

struct command {
    const struct operation *operation;
    cl_event event;
    cl_command_queue queue;
    const char *kernel_name; /* of a launch */
    uint32_t flags;          /* for the worker */
    cl_int error;            /* found before it could leave */
    bool quiet;              /* its failure reaches the program in another way than by its queue */
    bool covers;             /* it waits for everything before it in its queue */
    bool prepared, sent;
    bool ran;         /* if it has failed: it may have changed memory first */
    unsigned retries; /* after failed deliveries */
    unsigned binding; /* of its unit, when it was enqueued */
    struct dependencies dependencies;
    struct admission admission;
    struct payload payload;
    struct command *prev, *next; /* in its queue */
    struct command *prev_assumed, *next_assumed;
    UT_hash_handle hh;
};

/* Makes a zeroed structure of `size` bytes that starts with a command, in no order with its queue's others.
 * NULL when memory has run out. Until command_launch, what goes wrong is noted in `error`. */
void *command_new(const struct operation *operation, size_t size, cl_command_queue queue,
                  cl_command_type type);
/* Lets it go on, with the next commands_advance. */
void command_launch(struct command *command);

/* For commands of our own that do a part of the command's work: `first`, which may be NULL, and all that have
 * been made on its queue since. They wait for what the command waits for, and are launched. It waits for
 * them. */
void command_follow_helpers(struct command *command, struct command *first);

/* The program is about to take a command of an in-order queue for ended, and so all before it. Until it has,
 * what is enqueued on the unit's other queues waits for it. */
void command_assume_end(struct command *command);

/* For `prepare`: has the command prepared again once the event has ended. */
void command_defer(struct command *command, cl_event event);

/* Prepares and sends whatever is ready. */
void commands_advance(void);
/* The same, and flushes if there was any. For a caller that is no enqueue call. */
void commands_resume(void);
/* Ends an event that belongs to no command, and lets those go on that have waited for it. */
void commands_signal(cl_event event, cl_int status);
/* Sends the batches, and sees to it that the answers are taken even if the program does not wait. */
void commands_flush(void);

/* Waits for the commands that the node has now. They need no help from the program. */
void commands_await_sent(const struct node *node);

/* NULL unless it has been sent, and has not ended. */
struct command *command_find_sent(uint64_t id);

/* What a node reports. The first returns false while the command's data is still arriving. */
bool command_take_done(struct node *node, const struct wire_done *done);
void command_take_transfer(struct node *node, uint64_t id);
void commands_fail_on(struct node *node);
