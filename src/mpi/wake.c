#include "mpi/wake.h"

#include "mpi/doorbell.h"
#include "mpi/failure.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

/* Both MPIs send less than this at once, and copy it out in the receiver's wait. */
enum { LEAST_MESSAGE = 4096 };

/* The members of a communicator or window that need a ring, sorted by their rank in it. */
struct members {
    int count;
    struct member {
        int rank, world_rank;
        bool is_partner;
        atomic_bool recent;
    } items[];
};

bool wake_is_on;

/* One thread at a time makes a list. The others do not wait, since they may hold MPI's own lock. */
static atomic_flag making = ATOMIC_FLAG_INIT;
static int comm_key, window_key, own_rank;
static MPI_Group world;
static atomic_uint windows_gone = 1; /* a new window may get the handle of an old one */

static int forget_comm(MPI_Comm comm, int key, void *members, void *unused)
{
    (void)comm, (void)key, (void)unused;
    free(members);
    return MPI_SUCCESS;
}

static int forget_window(MPI_Win win, int key, void *members, void *unused)
{
    (void)win, (void)key, (void)unused;
    windows_gone++;
    free(members);
    return MPI_SUCCESS;
}

void wake_start(void)
{
    mpi.Comm_rank(MPI_COMM_WORLD, &own_rank);
    mpi.Comm_group(MPI_COMM_WORLD, &world);
    mpi.Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_comm, &comm_key, NULL);
    mpi.Win_create_keyval(MPI_WIN_NULL_COPY_FN, forget_window, &window_key, NULL);
    wake_is_on = doorbells_count() > 0;
}

void wake_stop(void)
{
    int found;
    wake_is_on = false;
    mpi.Comm_get_attr(MPI_COMM_WORLD, comm_key, &(void *){0}, &found);
    if (found) mpi.Comm_delete_attr(MPI_COMM_WORLD, comm_key);
    mpi.Comm_free_keyval(&comm_key);
    mpi.Win_free_keyval(&window_key);
    mpi.Group_free(&world);
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct member *)a)->rank - ((const struct member *)b)->rank;
}

static bool is_power_of_two(int number)
{
    return (number & (number - 1)) == 0;
}

/* Ringing all would cost the square of the ranks. Trees, rings and recursive doubling talk over distances
 * that are powers of two. */
static bool is_partner(int own, int other, int size)
{
    int distance = abs(own - other);
    return own == MPI_UNDEFINED || is_power_of_two(distance) || is_power_of_two(size - distance);
}

/* Frees the group. */
static struct members *members_of_group(MPI_Group group)
{
    const int count = doorbells_count(), *world_ranks = doorbells_ranks();
    struct members *members = must_allocate(1, sizeof *members + (size_t)count * sizeof *members->items);
    int *ranks = must_allocate((size_t)count, sizeof *ranks);
    mpi.Group_translate_ranks(world, count, world_ranks, group, ranks);
    int own, size;
    mpi.Group_rank(group, &own);
    mpi.Group_size(group, &size);
    mpi.Group_free(&group);
    for (int i = 0; i < count; i++)
        if (ranks[i] != MPI_UNDEFINED)
            members->items[members->count++] =
                (struct member){ranks[i], world_ranks[i],
                                doorbell_is_on_this_node(world_ranks[i]) || is_partner(own, ranks[i], size)};
    qsort(members->items, (size_t)members->count, sizeof *members->items, by_rank);
    free(ranks);
    return members;
}

static struct members nobody;

static void list_comm(MPI_Comm comm)
{
    int found, is_inter;
    MPI_Group group;
    mpi.Comm_get_attr(comm, comm_key, &(void *){0}, &found);
    if (found) return;
    mpi.Comm_test_inter(comm, &is_inter);
    (is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &group);
    mpi.Comm_set_attr(comm, comm_key, members_of_group(group));
}

static struct members *members_of_comm(MPI_Comm comm)
{
    struct members *members;
    int found = 0;
    if (comm == MPI_COMM_NULL || mpi.Comm_get_attr(comm, comm_key, &members, &found) != MPI_SUCCESS)
        return &nobody;
    if (found) return members;
    if (atomic_flag_test_and_set(&making)) return &nobody;
    list_comm(comm);
    atomic_flag_clear(&making);
    mpi.Comm_get_attr(comm, comm_key, &members, &found);
    return found ? members : &nobody;
}

static void list_window(MPI_Win win)
{
    int found;
    MPI_Group group;
    mpi.Win_get_attr(win, window_key, &(void *){0}, &found);
    if (found) return;
    mpi.Win_get_group(win, &group);
    mpi.Win_set_attr(win, window_key, members_of_group(group));
}

static struct members *members_of_window(MPI_Win win)
{
    struct members *members;
    int found = 0;
    if (win == MPI_WIN_NULL || mpi.Win_get_attr(win, window_key, &members, &found) != MPI_SUCCESS)
        return &nobody;
    if (found) return members;
    if (atomic_flag_test_and_set(&making)) return &nobody;
    list_window(win);
    atomic_flag_clear(&making);
    mpi.Win_get_attr(win, window_key, &members, &found);
    return found ? members : &nobody;
}

/* Asking MPI for the list takes longer than a put into shared memory. */
static struct members *members_of_usual_window(MPI_Win win)
{
    static _Thread_local struct {
        MPI_Win win;
        unsigned windows_gone;
        struct members *members;
    } last __attribute__((tls_model("initial-exec")));
    unsigned gone = windows_gone;
    if (last.win == win && last.windows_gone == gone) return last.members;
    struct members *members = members_of_window(win);
    if (members != &nobody) last = (__typeof__(last)){win, gone, members};
    return members;
}

static struct member *ring_one(struct members *members, int rank)
{
    struct member *member = rank < 0 ? NULL
                                     : bsearch(&(struct member){rank}, members->items, (size_t)members->count,
                                               sizeof *members->items, by_rank);
    if (member) doorbell_ring(member->world_rank);
    return member;
}

static void ring_partners(const struct members *members)
{
    for (int i = 0; i < members->count; i++)
        if (members->items[i].is_partner) doorbell_ring(members->items[i].world_rank);
}

/* Spares most short messages a call of MPI. */
static bool is_plainly_short(MPI_Count count, MPI_Datatype type)
{
    return count < LEAST_MESSAGE / (MPI_Count)sizeof(double) &&
           (type == MPI_DOUBLE || type == MPI_FLOAT || type == MPI_INT || type == MPI_LONG ||
            type == MPI_CHAR || type == MPI_BYTE);
}

static bool needs_progress(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count <= 0 || type == MPI_DATATYPE_NULL || is_plainly_short(count, type)) return false;
    return count >= LEAST_MESSAGE ||
           (mpi.Type_size_x(type, &size) == MPI_SUCCESS && MIN(size, LEAST_MESSAGE) * count >= LEAST_MESSAGE);
}

void wake_self(void)
{
    doorbell_ring(own_rank);
}

/* A receive from any source has no one to ring. The sender's own thread looks often for a while. */
void wake_peer(MPI_Comm comm, int rank)
{
    ring_one(members_of_comm(comm), rank);
}

void wake_for_message(MPI_Comm comm, int rank, MPI_Count count, MPI_Datatype type)
{
    if (needs_progress(count, type)) wake_peer(comm, rank);
}

void wake_self_for_message(MPI_Count count, MPI_Datatype type)
{
    if (needs_progress(count, type)) wake_self();
}

void wake_members(MPI_Comm comm)
{
    ring_partners(members_of_comm(comm));
    wake_self();
}

void wake_target(MPI_Win win, int rank)
{
    struct member *member = ring_one(members_of_usual_window(win), rank);
    if (member && !member->recent) member->recent = true;
}

void wake_recent_targets(MPI_Win win)
{
    struct members *members = members_of_usual_window(win);
    for (int i = 0; i < members->count; i++)
        if (members->items[i].recent && atomic_exchange(&members->items[i].recent, false))
            doorbell_ring(members->items[i].world_rank);
}

void wake_likely_targets(MPI_Win win)
{
    ring_partners(members_of_window(win));
}
