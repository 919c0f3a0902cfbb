#include "common/stage.h"

#include "base/containers.h"
#include "base/thread.h"
#include "net/packing/packing.h"
#include "net/secure/tls.h"
#include "net/session/acceptor.h"

#include <stdio.h>

/* A peer can keep a transfer going for as long as it sends. */
enum { MOST_PIECES = 64 };

struct thread {
    void *(*run)(void *);
    void *argument;
    struct thread *next;
};

struct staged_link {
    struct link link;
    unsigned number;
    struct bytes said, arrived; /* one message; messages after their u32 sizes */
    size_t delivered;
    struct piece *pieces;
    bool paused, delivering;
};

static struct {
    const struct stage_hooks *hooks;
    struct cursor script;
    struct staged_link *links[MOST_LINKS];
    unsigned link_count, held_steps, pieces_moved;
    struct thread *threads;
    struct bytes message;
    bool breaks_bulk;
} stage;

void stage_open(struct blob script, const struct stage_hooks *hooks)
{
    stage.script = cursor_over(script);
    stage.hooks = hooks;
}

void cue_put(struct bytes *script, uint32_t cue, uint32_t number)
{
    record_put(script, cue, BLOB_OF(number));
}

/* ---- Threads ---- */

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    struct thread *started = malloc(sizeof *started);
    REQUIRE(started);
    *started = (struct thread){run, argument};
    LL_APPEND(stage.threads, started);
    return true;
}

bool stage_run_threads(void)
{
    bool any = stage.threads != NULL;
    while (stage.threads) {
        struct thread thread = *stage.threads;
        free(stage.threads);
        stage.threads = thread.next;
        thread.run(thread.argument);
    }
    return any;
}

static void *run_job(void *job)
{
    ((struct job *)job)->run(job);
    return NULL;
}

void job_queue_post(struct job_queue *queue, struct job *job)
{
    thread_start(NULL, queue->name, run_job, job);
}

void job_queue_after_fork(struct job_queue *queue)
{
}

/* ---- Handshakes succeed at once, and reach nobody ---- */

bool tls_init(void (*stop)(void), struct problem *problem)
{
    return true;
}

bool handshake_dial(struct destination *destination, struct connection *connection, struct problem *problem)
{
    static struct stream unused = {.fd = -1};
    *connection = (struct connection){&unused};
    return stage.link_count < MOST_LINKS || FAIL(problem, "the stage is full");
}

void handshake_discard(const struct connection *connection)
{
}

bool handshake_accept(const struct caller *caller, struct keys keys, bool allow_plain_data,
                      struct connection *connection, struct problem *problem)
{
    return handshake_dial(NULL, connection, problem);
}

bool acceptor_open(struct acceptor *acceptor, struct loop *loop, const struct connection *connection,
                   const struct link_handlers *handlers, void *owner)
{
    acceptor->link = link_open(loop, connection, handlers, owner);
    return acceptor->link != NULL;
}

bool acceptor_take(struct acceptor *acceptor, const struct caller *caller, struct problem *problem)
{
    return FAIL(problem, "the stage has no streams");
}

/* ---- Links ---- */

static struct staged_link *staged(struct link *link)
{
    return CONTAINER_OF(link, struct staged_link, link);
}

struct link *link_open(struct loop *loop, const struct connection *connection,
                       const struct link_handlers *handlers, void *owner)
{
    struct staged_link *link = stage.link_count < MOST_LINKS ? malloc(sizeof *link) : NULL;
    if (!link) return NULL;
    *link = (struct staged_link){{.loop = loop, .handlers = handlers, .owner = owner}, stage.link_count};
    stage.links[stage.link_count++] = link;
    return &link->link;
}

void link_close(struct link *link, const char *why)
{
    if (!link_failed(link)) snprintf(link->closing.reason, sizeof link->closing.reason, "%s", why);
}

struct bytes *link_begin(struct link *link)
{
    return &staged(link)->said;
}

void link_end(struct link *link)
{
    struct bytes *said = &staged(link)->said;
    if (said->failed) link_close(link, "out of memory");
    if (stage.hooks->hear && !link_failed(link)) stage.hooks->hear(staged(link)->number, bytes_blob(said));
    bytes_clear(said);
}

void link_flush(struct link *link)
{
    touch(link, sizeof *link);
}

static void deliver(struct staged_link *link)
{
    link->delivering = true;
    while (!link->paused && !link_failed(&link->link) && link->delivered < link->arrived.size) {
        struct cursor in = cursor_over(bytes_blob(&link->arrived));
        cursor_take(&in, link->delivered);
        struct blob message = exact_copy(cursor_take(&in, cursor_u32(&in)));
        link->paused = !link->link.handlers->message(&link->link, message);
        if (!link->paused) link->delivered = link->arrived.size - in.left;
        free((void *)message.data);
    }
    link->delivering = false;
}

void link_resume(struct link *link)
{
    if (!staged(link)->paused || staged(link)->delivering) return;
    staged(link)->paused = false;
    deliver(staged(link));
}

void bulk_send(struct link *link, struct piece *piece)
{
    DL_APPEND(staged(link)->pieces, piece);
}

void bulk_receive(struct link *link, struct piece *piece)
{
    bulk_send(link, piece);
}

/* Packing lies below what the stage plays; the target `net` has it. */
void packing_offer(struct link *link, const struct connection *connection, uint32_t terms,
                   content_finder *find)
{
}

void packing_accept(struct link *link, const struct block_store *store)
{
}

void packing_find_transfers(struct link *link, transfer_finder *find)
{
}

bool packing_may_be_fast(const struct link *link)
{
    return false;
}

bool packing_is_fast(const struct link *link)
{
    return false;
}

void packing_presume_fast(struct link *link)
{
}

uint64_t packing_rate(const struct link *link)
{
    return 0;
}

static bool move_pieces(struct staged_link *link)
{
    bool any = link->pieces != NULL;
    while (link->pieces) {
        struct piece *piece = link->pieces;
        struct range span = region_span(&piece->region);
        bool moved = !stage.breaks_bulk && !link_failed(&link->link) && stage.pieces_moved++ < MOST_PIECES;
        touch((const void *)span.start, span.end - span.start);
        stage.breaks_bulk = false;
        DL_DELETE(link->pieces, piece);
        piece->done(piece, moved);
    }
    return any;
}

static bool reap(void)
{
    bool any = false;
    for (unsigned i = 0; i < stage.link_count; i++) {
        struct staged_link *link = stage.links[i];
        if (!link || !link_failed(&link->link)) continue;
        move_pieces(link);
        link->link.handlers->closed(&link->link, link->link.closing.reason);
        move_pieces(link);
        stage.links[i] = NULL;
        free(link);
        any = true;
    }
    return any;
}

/* ---- Steps. Each kind returns whether it has done anything. ---- */

static bool work_in_background(struct loop *loop)
{
    pthread_mutex_unlock(&loop->lock);
    bool any = stage_run_threads() || (stage.hooks->work_unlocked && stage.hooks->work_unlocked());
    pthread_mutex_lock(&loop->lock);
    for (unsigned i = 0; i < stage.link_count; i++) any |= stage.links[i] && move_pieces(stage.links[i]);
    return any;
}

static void send_message(struct staged_link *link)
{
    if (link) {
        if (stage.hooks->edit) stage.hooks->edit(link->number, &stage.message);
        bytes_put(&link->arrived, &(uint32_t){(uint32_t)stage.message.size}, sizeof(uint32_t));
        bytes_put(&link->arrived, stage.message.data, stage.message.size);
        deliver(link);
    }
    bytes_clear(&stage.message);
}

static void play(struct record record)
{
    struct cursor body = cursor_over(record.body);
    uint32_t number = cursor_u32(&body);
    struct staged_link *link = stage.links[number % MOST_LINKS];
    switch (record.tag) {
    case CUE_SEND:
    case CUE_SEND_MORE: send_message(link); break;
    case CUE_RAW: bytes_put(&stage.message, record.body.data, record.body.size); break;
    case CUE_HOLD: stage.held_steps = number % 16; break;
    case CUE_BREAK_BULK: stage.breaks_bulk = true; break;
    case CUE_CLOSE:
        if (link) link_close(&link->link, "the script says so");
        break;
    default:
        if (record.tag > LAST_CUE)
            record_put(&stage.message, record.tag, record.body);
        else if (stage.hooks->take_cue)
            stage.hooks->take_cue(record.tag, number);
    }
}

static bool play_on(void)
{
    struct record record = {0};
    bool any = false;
    if (!stage.script.left && stage.hooks->improvise) stage.script = cursor_over(stage.hooks->improvise());
    for (; record.tag != CUE_SEND && record_next(&stage.script, &record); any = true) play(record);
    return any;
}

static bool close_links(void)
{
    for (unsigned i = 0; i < stage.link_count; i++)
        if (stage.links[i]) link_close(&stage.links[i]->link, "the script has ended");
    return reap();
}

static bool step(struct loop *loop)
{
    bool held = stage.held_steps > 0;
    stage.held_steps -= held;
    return reap() || (!held && work_in_background(loop)) || play_on() || held || close_links() ||
           (stage.hooks->idle && stage.hooks->idle());
}

void stage_play_out(struct loop *loop)
{
    HOLDING(&loop->lock);
    while (step(loop)) continue;
}

/* ---- The loop ---- */

void loop_wait(struct loop *loop, bool (*done)(void *), void *argument, int64_t spin, int64_t deadline)
{
    while (!done(argument)) {
        bool wait_can_end = step(loop);
        if (deadline != NEVER) return;
        REQUIRE(wait_can_end);
    }
}

void loop_poll(struct loop *loop)
{
    reap();
}

void loop_close_links(struct loop *loop, const char *why)
{
    close_links();
}

/* With one thread and no batches, these have nothing to do. */
#define IDLE(name)               \
    void name(struct loop *loop) \
    {                            \
    }
IDLE(loop_flush)
IDLE(loop_notify)
IDLE(loop_hand_over)
IDLE(loop_after_fork)
IDLE(loop_stop)

bool loop_lock_soon(struct loop *loop)
{
    return false;
}
