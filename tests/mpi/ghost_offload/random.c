/* A seeded mix, in which the two sides of a message choose their calls, buffers and datatypes apart. Each
 * round has several messages under way, which must arrive in order. SEED in the environment gives another
 * mix. */
#include "fixture.h"

#include <stdlib.h>

enum { ROUNDS = 40, MESSAGES = 6, SLOT = 2 * LARGE };

enum send_call {
    SEND,
    SSEND,
    BSEND,
    ISEND,
    ISSEND,
    IBSEND,
    SEND_INIT,
    SSEND_INIT,
    SENDRECV,
    ISEND_C,
    SEND_CALLS
};
enum receive_call {
    RECV,
    IRECV,
    RECV_INIT,
    PROBE,
    IPROBE,
    MPROBE,
    IMPROBE,
    RECVSEND,
    IRECV_C,
    RECEIVE_CALLS
};

struct side {
    int *buffer, stride, count, tag;
    MPI_Datatype type;
    int call, peer, peer_tag; /* the last two may be wildcards */
    MPI_Request request;
    MPI_Status status;
};

static unsigned common_seed, own_seed;
static MPI_Datatype every_other_int;

static int pick(unsigned *seed, int choices)
{
    return rand_r(seed) % choices;
}

static struct side choose(int slot)
{
    static const int limits[] = {1, SMALL, 2 * MEDIUM, LARGE, LARGE};
    struct side side = {.request = MPI_REQUEST_NULL};
    side.count = pick(&common_seed, limits[pick(&common_seed, 5)]);
    side.tag = pick(&common_seed, 2);
    side.buffer = (pick(&own_seed, 3) ? mapped : unmapped) + (ptrdiff_t)slot * SLOT;
    side.stride = pick(&own_seed, 4) ? 1 : 2;
    side.type = side.stride == 1 ? MPI_INT : every_other_int;
    side.call = pick(&own_seed, is_sender ? SEND_CALLS : RECEIVE_CALLS);
    side.peer = is_sender || pick(&own_seed, 4) ? partner : MPI_ANY_SOURCE;
    side.peer_tag = is_sender || pick(&own_seed, 4) ? side.tag : MPI_ANY_TAG;
    return side;
}

#define ARGUMENTS(count) side->buffer, count, side->type, side->peer, side->peer_tag, comm
#if MPI_VERSION < 4
#define MPI_Isend_c MPI_Isend
#define MPI_Irecv_c MPI_Irecv
#endif

static void begin_send(struct side *side)
{
    const int count = side->count;
    switch (side->call) {
    case SEND: MPI_Send(ARGUMENTS(count)); break;
    case SSEND: MPI_Ssend(ARGUMENTS(count)); break;
    case BSEND: MPI_Bsend(ARGUMENTS(count)); break;
    case ISEND: MPI_Isend(ARGUMENTS(count), &side->request); break;
    case ISSEND: MPI_Issend(ARGUMENTS(count), &side->request); break;
    case IBSEND: MPI_Ibsend(ARGUMENTS(count), &side->request); break;
    case SEND_INIT: MPI_Send_init(ARGUMENTS(count), &side->request); break;
    case SSEND_INIT: MPI_Ssend_init(ARGUMENTS(count), &side->request); break;
    case ISEND_C: MPI_Isend_c(ARGUMENTS(count), &side->request); break;
    default:
        MPI_Sendrecv(side->buffer, count, side->type, partner, side->tag, NULL, 0, MPI_INT, MPI_PROC_NULL, 0,
                     comm, MPI_STATUS_IGNORE);
    }
    if (side->call == SEND_INIT || side->call == SSEND_INIT) MPI_Start(&side->request);
}

static void probe(const struct side *side, MPI_Message *message)
{
    MPI_Status status;
    int found = side->call == PROBE || side->call == MPROBE;
    if (side->call == PROBE) MPI_Probe(side->peer, side->peer_tag, comm, &status);
    if (side->call == MPROBE) MPI_Mprobe(side->peer, side->peer_tag, comm, message, &status);
    while (!found && side->call == IPROBE) MPI_Iprobe(side->peer, side->peer_tag, comm, &found, &status);
    while (!found && side->call == IMPROBE)
        MPI_Improbe(side->peer, side->peer_tag, comm, &found, message, &status);
    if (found) check_status(&status, partner, side->tag, side->count);
}

static void begin_receive(struct side *side)
{
    const int room = pick(&own_seed, 2) ? side->count : LARGE;
    MPI_Message message;
    probe(side, &message);
    switch (side->call) {
    case RECV:
    case PROBE: MPI_Recv(ARGUMENTS(room), &side->status); break;
    case IRECV:
    case IPROBE: MPI_Irecv(ARGUMENTS(room), &side->request); break;
    case RECV_INIT: MPI_Recv_init(ARGUMENTS(room), &side->request); break;
    case MPROBE: MPI_Mrecv(side->buffer, room, side->type, &message, &side->status); break;
    case IMPROBE: MPI_Imrecv(side->buffer, room, side->type, &message, &side->request); break;
    case IRECV_C: MPI_Irecv_c(ARGUMENTS(room), &side->request); break;
    default: MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, ARGUMENTS(room), &side->status);
    }
    if (side->call == RECV_INIT) MPI_Start(&side->request);
}

static int expected_at(const struct side *side, int index, int number)
{
    return index % side->stride == 0 && index / side->stride < side->count
               ? 1009 * number + index / side->stride
               : -1;
}

static void begin(struct side *side, int number)
{
    for (int i = 0; i <= side->count * side->stride; i++)
        side->buffer[i] = is_sender ? expected_at(side, i, number) : -1;
    (is_sender ? begin_send : begin_receive)(side);
}

static void finish(struct side *side, int number)
{
    if (side->request != MPI_REQUEST_NULL) MPI_Wait(&side->request, &side->status);
    if (side->request != MPI_REQUEST_NULL) MPI_Request_free(&side->request);
    if (!is_sender) check_status(&side->status, partner, side->tag, side->count);
    for (int i = 0; i <= side->count * side->stride; i++)
        CHECK_EQUAL(side->buffer[i], expected_at(side, i, number));
}

OFFLOAD_SCENARIO(random_mix)
{
    int room = MESSAGES * (LARGE * (int)sizeof(int) + MPI_BSEND_OVERHEAD);
    void *attached = malloc((size_t)room);
    const char *seed = getenv("SEED");
    common_seed = seed ? (unsigned)strtoul(seed, NULL, 10) : 1;
    own_seed = 7919 * common_seed + (unsigned)rank;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other_int);
    MPI_Type_commit(&every_other_int);
    for (int round = 0; round < ROUNDS; round++, is_sender = !is_sender) {
        struct side sides[MESSAGES];
        MPI_Buffer_attach(attached, room);
        for (int i = 0; i < MESSAGES; i++) {
            sides[i] = choose(i);
            begin(&sides[i], round * MESSAGES + i);
        }
        for (int i = MESSAGES - 1; i >= 0; i--) finish(&sides[i], round * MESSAGES + i);
        MPI_Buffer_detach((void *)&attached, &room);
    }
    MPI_Type_free(&every_other_int);
    free(attached);
}
