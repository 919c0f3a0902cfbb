/* The connection to one server: requests, their replies, and what else its worker reports. A node outlives
 * its connections, and each new one has a new, empty worker, unless an escort has filled that first. */
#pragma once

#include "client/core/object.h"
#include "client/session/distance.h"
#include "client/session/node_list.h"
#include "net/link/link.h"
#include "net/session/connection.h"

struct node {
    struct node_name name;
    struct destination destination;
    struct link *link;      /* NULL before it is reached, and while it is lost */
    struct problem problem; /* why it is missing or lost */
    struct escort
        *escort;     /* while there is one, messages pass through it, and may wait there for another worker */
    unsigned moves;  /* how often its objects have been carried to another worker */
    size_t commands; /* that have been sent, and have not ended */
    size_t direct_parts; /* of moves from or to other workers, likewise */
    bool plain_data;
    struct distance distance;
    bool greeting;              /* it has a link, but has not said yet what devices it has */
    struct call *calls;         /* that have no reply yet */
    struct instance *instances; /* what has been made on its worker */
    size_t queued;              /* the weight of its queues' windows */
    struct driver *drivers;
    cl_compute_node_WWU handle; /* while it has devices and something uses it */
    enum { NOT_PRINTING, PRINTING, PRINTED, PRINTING_LAST } printing;
    struct node *prev, *next;
};

/* The program's references keep the node in the platform; contexts only keep it connected. */
struct _cl_compute_node_WWU {
    struct object object;
    struct node *node;
};

/* What the higher folders do with a worker's reports. api/handlers.c sets it. */
extern struct node_handlers {
    bool (*done)(struct node *node,
                 const struct wire_done *done); /* false to get it again after link_resume */
    void (*transfer)(struct node *node, uint64_t command);
    void (*notice)(const struct node *node, const struct wire_notice *notice);
    void (*refused)(struct node *node, uint64_t id);
    void (*peer_lost)(struct node *node, uint32_t peer);
    void (*lost)(struct node *node);         /* before its calls fail */
    void (*calls_failed)(struct node *node); /* after that */
    void (*connected)(struct node *node);
    void (*leave)(struct node *node, uint32_t order);
    void (*forked)(struct node *nodes); /* in the child */
    /* The nodes to try in turn if no configured one gives a device. Returns false past the last. */
    bool (*stand_in)(size_t index, struct node_name *name);
} node_handlers;

/* Answers from earlier runs. api/handlers.c sets these. */
extern struct recall_handlers {
    /* NULL if there is none, or it is not to be relied on. */
    const struct memo *(*find)(const struct node *node, struct blob request);
    void (*keep)(const struct node *node, struct blob request, cl_int status, struct blob value);
    void (*note_rate)(const struct node *node);
} recall_handlers;

/* What is told to a node's escort. api/handlers.c sets it. */
extern struct escort_handlers {
    void (*send)(struct escort *escort, struct blob message);
    size_t (*backlog)(const struct escort *escort);
    void (*close)(struct escort *escort, const char *why);
    /* A command that has ended may have changed these bytes of a storage. */
    void (*changed)(struct escort *escort, uint64_t id, struct range range);
    /* A command's data has crossed the bulk stream. */
    void (*streamed)(struct escort *escort, uint64_t id, const struct region *host, bool to_host);
    /* A replay is to make this call here. Nothing is sent now. */
    void (*replay_only)(struct escort *escort, uint64_t id, struct blob request);
    /* The program has made state that no recipe restores. */
    void (*pinned)(struct escort *escort, const char *what);
    bool (*allows_direct)(const struct escort *escort);
} escort_handlers;

struct call {
    uint64_t ticket;
    int64_t sent_at;
    bool answered;
    cl_int status;
    struct bytes answer;                  /* the records after the reply; the caller frees it */
    void (*on_answer)(struct call *call); /* may be NULL */
    struct call *prev, *next;
};

/* What a lost node answers, and fails its commands with. */
#define NODE_LOST CL_OUT_OF_RESOURCES

bool node_attach(struct node *node, const struct connection *connection);

/* Ends its connection, and so loses it. */
void node_close(struct node *node, const char *why);

/* For an escort: the link's reports go straight to the node again; it gets one of them, and returns false to
 * get it again after link_resume; it has no link, and is lost. */
void node_take_link(struct node *node, struct link *link);
bool node_take_report(struct node *node, struct blob message);
void node_take_loss(struct node *node, const char *why);
/* The report that is being printed will not come again. */
void node_drop_output(struct node *node);
void node_log_interruption(const struct node_name *name, const char *why);

static inline bool node_takes_messages(const struct node *node)
{
    return node->link || node->escort;
}

static inline bool node_allows_direct(const struct node *node)
{
    return !node->escort || escort_handlers.allows_direct(node->escort);
}

static inline bool node_lost(const struct node *node)
{
    if (node->escort) return client_ending();
    return !node->link || link_failed(node->link) || node->greeting;
}

static inline bool node_is_far(const struct node *node)
{
    return distance_is_far(&node->distance);
}

/* Whether the platform shows its devices. */
static inline bool node_is_listed(const struct node *node)
{
    return node->handle && node->handle->object.references;
}

/* Whatever is appended between these is one message. Only for a node that takes messages. */
struct bytes *node_begin(struct node *node);
void node_end(struct node *node);

/* Adds a request to the batch, and wants no reply. */
#define NODE_TELL(node, name, ...)                     \
    do {                                               \
        if (!node_takes_messages(node)) break;         \
        WIRE_PUT(node_begin(node), name, __VA_ARGS__); \
        node_end(node);                                \
    } while (0)

/* These free `request`. */
void node_tell(struct node *node, struct bytes *request);
/* The call is answered in any case, if need be before this returns. */
void node_call(struct node *node, struct bytes *request, struct call *call);
cl_int call_wait(struct call *call);
/* Waits for the reply. `answer` may be NULL. */
cl_int node_ask(struct node *node, struct bytes *request, struct bytes *answer);
/* For a request that is answered by a value, and always by the same one. That is valid until the next call.
 */
cl_int node_ask_once(struct node *node, struct bytes *request, struct memo **memos, struct blob *value);

/* A request of one record, for the functions above. */
#define REQUEST(name, ...) request_##name(&(struct bytes){0}, &(struct wire_##name){__VA_ARGS__})
#define DEFINE_REQUEST(name)                                                                            \
    static inline struct bytes *request_##name(struct bytes *request, const struct wire_##name *record) \
    {                                                                                                   \
        wire_put_##name(request, record);                                                               \
        return request;                                                                                 \
    }
WIRE_REQUESTS(DEFINE_REQUEST)

/* The bytes of the `value` that an answer starts with. */
struct blob value_in(const struct bytes *answer);

/* After a command with data has ended. */
void node_note_rate(struct node *node);

/* Waits while the node lags far behind, so that a program that never waits cannot fill the memory. */
void node_keep_pace(struct node *node);
