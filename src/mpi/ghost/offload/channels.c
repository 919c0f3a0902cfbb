#include "mpi/ghost/offload/channels.h"

#include "base/bytes.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/settings.h"

#include <inttypes.h>
#include <stdlib.h>

static int key;
static atomic_int offloading_count; /* spares other programs the look-up */

/* A communicator from MPI_Comm_idup cannot be given an attribute yet, except by copying its parent's. */
static _Thread_local struct channel *heir;

static struct channel *attached_to(MPI_Comm comm)
{
    struct channel *channel;
    int found = 0;
    if (comm != MPI_COMM_NULL) mpi.Comm_get_attr(comm, key, (void *)&channel, &found);
    return found ? channel : NULL;
}

struct channel *channel_of(MPI_Comm comm)
{
    struct channel *channel = offloading_count ? attached_to(comm) : NULL;
    return channel && channel->true_ranks ? channel : NULL;
}

bool comm_registers_memory(MPI_Comm comm)
{
    const struct channel *channel = attached_to(comm);
    return channel && channel->terms.hints.registers_memory;
}

void channel_retain(struct channel *channel)
{
    channel->references++;
}

void channel_release(struct channel *channel)
{
    if (--channel->references > 0) return;
    if (channel->true_ranks) offloading_count--;
    free(channel->true_ranks);
    free(channel);
}

int channel_raise(const struct channel *channel, int error)
{
    MPI_Comm comm = channel->comm;
    if (error != MPI_SUCCESS) hooks.Comm_call_errhandler(comm == MPI_COMM_NULL ? program_world : comm, error);
    return error;
}

static int copy_attribute(MPI_Comm parent, int keyval, void *unused, void *original, void *copy,
                          int *is_copied)
{
    (void)parent, (void)keyval, (void)unused, (void)original;
    *is_copied = heir != NULL;
    if (heir) channel_retain(*(struct channel **)copy = heir);
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int keyval, void *attribute, void *unused)
{
    (void)comm, (void)keyval, (void)unused;
    struct channel *channel = attribute;
    channel->comm = MPI_COMM_NULL;
    channel_release(channel);
    return MPI_SUCCESS;
}

void channels_start(void)
{
    mpi.Comm_create_keyval(copy_attribute, delete_attribute, &key, NULL);
}

void channels_stop(void)
{
    mpi.Comm_free_keyval(&key);
}

static struct channel *make_channel(MPI_Comm comm, struct terms terms)
{
    struct channel *channel = must_allocate(1, sizeof *channel);
    channel->references = 1;
    channel->comm = comm;
    channel->terms = terms;
    mpi.Comm_rank(comm, &channel->rank);
    mpi.Comm_size(comm, &channel->size);
    if (hints_allow_offloading(&terms.hints)) {
        channel->true_ranks = crew_ranks_of(comm);
        offloading_count++;
    }
    return channel;
}

static void describe(const struct channel *channel)
{
    const struct hints *hints = &channel->terms.hints;
    if (channel->rank != 0) return;
    ghost_say(
        VERBOSE_CONF_COMM,
        "communicator of %d: offloading %s, datatype_used %s, wildcard_used %s, offload_min_msgsz %" PRId64
        ", shmbuf_regist %s",
        channel->size, channel->true_ranks ? "on" : "off",
        hints->only_predefined_types ? "predefined" : "derived",
        hints->limits_wildcards ? "limited" : "anysrc", hints->least_size,
        hints->registers_memory ? "true" : "false");
}

/* A promise counts if all make it. Each member proposes a family that nobody will propose again. */
static struct terms agree(MPI_Comm comm, struct hints own)
{
    static _Atomic int64_t proposals;
    int64_t values[] = {own.only_predefined_types, own.limits_wildcards, own.registers_memory,
                        proposals++ * crew.size + crew.rank};
    mpi.Allreduce(MPI_IN_PLACE, values, COUNT(values), MPI_INT64_T, MPI_MIN, comm);
    return (struct terms){{values[0], values[1], values[2], own.least_size}, {.family = values[3]}};
}

/* Ranks of another job would not join in agreeing on them. */
static bool can_have_hints(MPI_Comm comm)
{
    int is_inter = 0;
    if (comm == MPI_COMM_NULL || mpi.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return false;
    int *ranks = crew_ranks_of(comm);
    const bool is_one_job = ranks != NULL;
    free(ranks);
    return is_one_job;
}

static const struct terms *bequest_of(MPI_Comm comm)
{
    const struct channel *channel = attached_to(comm);
    return channel && channel->has_bequest ? &channel->bequest : NULL;
}

static bool has_any(const struct hints *hints)
{
    return hints->only_predefined_types || hints->limits_wildcards || hints->registers_memory;
}

void channel_derive(MPI_Comm parent, const MPI_Info *info, MPI_Comm child)
{
    const struct terms *bequest = bequest_of(parent);
    if ((!bequest && !info) || !can_have_hints(child)) return;
    struct hints hints = bequest ? bequest->hints : hints_by_default();
    if (info) hints_read(&hints, *info);
    const struct terms terms = agree(child, hints);
    if (!has_any(&terms.hints)) return;
    struct channel *channel = make_channel(child, terms);
    mpi.Comm_set_attr(child, key, channel);
    describe(channel);
}

void channel_bequeath(MPI_Comm comm, MPI_Info info)
{
    if (!can_have_hints(comm)) return;
    struct channel *channel = attached_to(comm);
    if (!channel) {
        channel = make_channel(comm, (struct terms){0});
        mpi.Comm_set_attr(comm, key, channel);
    }
    struct hints hints = channel->has_bequest ? channel->bequest.hints : hints_by_default();
    hints_read(&hints, info);
    channel->bequest = agree(comm, hints);
    channel->has_bequest = true;
}

/* All members duplicate in the same order, so they count alike. */
void channel_begin_duplicate(MPI_Comm parent)
{
    struct channel *channel = attached_to(parent);
    if (!channel || !channel->has_bequest || !has_any(&channel->bequest.hints)) return;
    channel->bequest.context.member++;
    heir = make_channel(parent, channel->bequest);
    describe(heir);
}

void channel_end_duplicate(MPI_Comm child)
{
    if (!heir) return;
    heir->comm = child;
    channel_release(heir);
    heir = NULL;
}
