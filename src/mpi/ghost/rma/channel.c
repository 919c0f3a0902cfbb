#include "mpi/ghost/rma/channel.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/demand.h"
#include "mpi/ghost/orders.h"
#include "mpi/ghost/profile.h"
#include "mpi/ghost/settings.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* What this rank has sent to a ghost. */
struct load {
    _Atomic uint64_t operations, bytes;
    _Atomic uint64_t flushed; /* so many of the operations are known to be complete */
};

MPI_Win channel = MPI_WIN_NULL;

static struct load *loads; /* by ghost */
static int *ranks;         /* by rank in the true world */
static bool is_osc_pt2pt;
static int attachments; /* in a ghost */

static int control_variable(const char *name, int otherwise)
{
    MPI_T_cvar_handle handle;
    int level, index, count, value = otherwise;
    mpi.Query_thread(&level);
    if (mpi.T_init_thread(level, &level) != MPI_SUCCESS) return otherwise;
    if (mpi.T_cvar_get_index(name, &index) == MPI_SUCCESS &&
        mpi.T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
        mpi.T_cvar_read(handle, &value);
        mpi.T_cvar_handle_free(&handle);
    }
    mpi.T_finalize();
    return value;
}

/* Open MPI names a window after the component that serves it. */
static bool name_starts_with(const char *component)
{
    char name[MPI_MAX_OBJECT_NAME];
    mpi.Win_get_name(channel, name, &(int){0});
    return strncmp(name, component, strlen(component)) == 0;
}

bool channel_is_osc_rdma(void)
{
    return name_starts_with("rdma ");
}

/* Once osc rdma has refused an attachment, all use of the window hangs, so we must not ask. Looking up its
 * limit is slow, and waits until that may matter. */
static bool has_room(void)
{
    enum { LOWEST_DEFAULT_LIMIT = 32 };
    static int limit;
    if (attachments < LOWEST_DEFAULT_LIMIT && !getenv("OMPI_MCA_osc_rdma_max_attach")) return true;
    if (!channel_is_osc_rdma()) return true;
    if (!limit) limit = control_variable("osc_rdma_max_attach", LOWEST_DEFAULT_LIMIT);
    return attachments < limit;
}

static void expose(const struct order *order)
{
    bool attached =
        has_room() && mpi.Win_attach(channel, order_memory(order), (MPI_Aint)order->size) == MPI_SUCCESS;
    attachments += attached;
    order_answer(order, attached);
}

static void withdraw(const struct order *order)
{
    mpi.Win_detach(channel, order_memory(order));
    attachments--;
    order_answer(order, 0);
}

/* Before its first operation on a process, osc rdma asks the first process of that node, which therefore must
 * not be one that computes. */
static MPI_Comm world_with_ghosts_first(void)
{
    MPI_Comm comm;
    MPI_Group group;
    mpi.Comm_split(crew.world, 0, !crew.is_ghost, &comm);
    mpi.Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    mpi.Comm_group(crew.world, &group);
    ranks = ranks_within(comm, group);
    mpi.Group_free(&group);
    return comm;
}

int channel_rank(int world_rank)
{
    return ranks[world_rank];
}

void channel_start(void)
{
    MPI_Win made;
    MPI_Comm comm = world_with_ghosts_first();
    int works = mpi.Win_create_dynamic(MPI_INFO_NULL, comm, &made) == MPI_SUCCESS;
    mpi.Comm_free(&comm);
    mpi.Allreduce(MPI_IN_PLACE, &works, 1, MPI_INT, MPI_LAND, crew.world);
    if (!works) return;
    channel = made;
    is_osc_pt2pt = name_starts_with("pt2pt ");
    loads = must_allocate((size_t)crew.size, sizeof *loads);
    if (!crew.is_ghost) mpi.Win_lock_all(MPI_MODE_NOCHECK, channel);
    mpi.Win_set_errhandler(channel, MPI_ERRORS_RETURN);
    orders_handle(ORDER_EXPOSE, expose);
    orders_handle(ORDER_WITHDRAW, withdraw);
}

static void report_loads(void)
{
    for (int ghost = 0; ghost < crew.size; ghost++)
        if (loads[ghost].operations)
            profile_say("process %d sent ghost %d %" PRIu64 " operations with %" PRIu64 " bytes", crew.rank,
                        ghost, (uint64_t)loads[ghost].operations, (uint64_t)loads[ghost].bytes);
}

void channel_stop(void)
{
    if (channel == MPI_WIN_NULL) return;
    if (ghost_settings()->profiles && ghost_settings()->balances) report_loads();
    if (!crew.is_ghost) mpi.Win_unlock_all(channel);
    mpi.Barrier(crew.world);
    mpi.Win_free(&channel);
}

bool channel_expose(int ghost, MPI_Aint address, size_t size, struct problem *problem)
{
    return order_ask(ghost, (struct order){ORDER_EXPOSE, .address = address, .size = size}) ||
           FAIL(problem, "MPI lets a ghost attach no more memory (Open MPI's limit is osc_rdma_max_attach)");
}

void channel_withdraw(int ghost, MPI_Aint address)
{
    order_ask(ghost, (struct order){ORDER_WITHDRAW, .address = address});
}

static uint64_t weight(int ghost)
{
    return ghost_settings()->balance == BALANCE_BYTES ? loads[ghost].bytes : loads[ghost].operations;
}

int channel_choose(const int *ghosts)
{
    static _Thread_local unsigned seed; /* the program's own random numbers must stay as they are */
    int lightest = 0;
    if (ghost_settings()->balance == BALANCE_RANDOM) {
        if (!seed) seed = (unsigned)crew.rank + 1;
        return rand_r(&seed) % crew.ghost_count;
    }
    for (int place = 1; place < crew.ghost_count; place++)
        if (weight(ghosts[place]) < weight(ghosts[lightest])) lightest = place;
    return lightest;
}

void channel_note_operation(int ghost, MPI_Count bytes)
{
    loads[ghost].operations++;
    if (ghost_settings()->balances) loads[ghost].bytes += (uint64_t)bytes;
}

/* osc pt2pt waits for the long transfers to all targets, but sends their headers only to the one that is
 * named. */
static int flush_locally(int rank, MPI_Win win)
{
    return is_osc_pt2pt ? mpi.Win_flush_local_all(win) : mpi.Win_flush_local(rank, win);
}

/* Never MPI_Win_flush_all, which may wait for an answer from ranks that are computing. */
int channel_flush(int ghost, enum completion completion)
{
    struct load *load = &loads[ghost];
    uint64_t started = load->operations;
    if (load->flushed == started) return MPI_SUCCESS;
    demand_begin(ghost);
    int status = (completion == AT_ORIGIN ? flush_locally : mpi.Win_flush)(channel_rank(ghost), channel);
    demand_end(ghost, 0);
    if (status != MPI_SUCCESS || completion == AT_ORIGIN) return status;
    load->flushed = started; /* a slower thread's lower count only costs a flush */
    demand_settle(ghost);
    return MPI_SUCCESS;
}
