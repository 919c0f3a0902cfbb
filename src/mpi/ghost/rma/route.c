#include "mpi/ghost/rma/route.h"

#include "mpi/ghost/demand.h"
#include "mpi/ghost/settings.h"

#include <sys/param.h>

/* MPI would take an overrun for an access to the next rank's memory. */
static bool fits(const struct target *target, MPI_Aint displacement, MPI_Count count, MPI_Datatype type)
{
    MPI_Count bound, stride, first, length, start, reach, lowest, end;
    mpi.Type_get_extent_x(type, &bound, &stride);
    mpi.Type_get_true_extent_x(type, &first, &length);
    bool overflows =
        __builtin_mul_overflow(displacement, target->unit, &start) ||
        __builtin_add_overflow(start, first, &start) || __builtin_mul_overflow(count - 1, stride, &reach) ||
        __builtin_add_overflow(start, MIN(reach, 0), &lowest) ||
        __builtin_add_overflow(start, MAX(reach, 0), &end) || __builtin_add_overflow(end, length, &end);
    return !overflows && lowest >= 0 && end <= target->size;
}

static bool is_in_epoch(struct window *window, const struct target *target)
{
    if (window->epoch == EPOCH_AFTER_FENCE) window->epoch = EPOCH_FENCE;
    return window->epoch == EPOCH_FENCE || target->access != ACCESS_CLOSED;
}

/* Also works out the route's bytes. */
static int check(struct route *route, MPI_Count count, MPI_Datatype type)
{
    struct window *window = route->window;
    bool is_strict = ghost_settings()->checks_rma;
    MPI_Count type_size;
    if (!window_has_rank(window, route->rank))
        return window_refuse(window, MPI_ERR_RANK, "no such target rank");
    if (count < 0) return window_refuse(window, MPI_ERR_COUNT, "the target's count is negative");
    if (type == MPI_DATATYPE_NULL || mpi.Type_size_x(type, &type_size) != MPI_SUCCESS)
        return window_refuse(window, MPI_ERR_TYPE, "the target's datatype is invalid");
    if (route->displacement < 0) return window_refuse(window, MPI_ERR_DISP, "the displacement is negative");
    const struct target *target = &window->targets[route->rank];
    if (!is_in_epoch(window, target) && is_strict)
        return window_refuse(window, MPI_ERR_RMA_SYNC, "an operation outside an access epoch for its target");
    if (__builtin_mul_overflow(count, type_size, &route->bytes) ||
        (is_strict && route->bytes > 0 && !fits(target, route->displacement, count, type)))
        return window_refuse(window, MPI_ERR_RMA_RANGE, "an operation reaches outside the target's memory");
    return MPI_SUCCESS;
}

/* MPI makes accumulates atomic and ordered at one process, so a target's all go to its main ghost, even its
 * own. Puts and gets have neither property, and may go to any. */
static void turn_to_ghost(struct route *route)
{
    const struct target *target = &route->window->targets[route->rank];
    bool is_free = ghost_settings()->balances && (route->kind == PROFILED_PUT || route->kind == PROFILED_GET);
    int place = is_free ? channel_choose(target->ghosts) : target->main_place;
    route->ghost = target->ghosts[place];
    route->rank = channel_rank(route->ghost);
    route->displacement = target->addresses[place] + route->displacement * target->unit;
    demand_begin(route->ghost); /* some MPIs wait for the target inside the call */
}

struct route route_find(enum profiled kind, MPI_Win win, int rank, MPI_Aint displacement, MPI_Count count,
                        MPI_Datatype type)
{
    struct route route = {MPI_SUCCESS, win, rank, displacement, kind, window_find(win), 0};
    if (!route.window) return route;
    route.win = channel;
    if (rank == MPI_PROC_NULL) return route;
    route.refusal = check(&route, count, type);
    if (route.refusal) return route;
    window_gain_access(route.window, rank);
    if (route.bytes > 0)
        turn_to_ghost(&route);
    else
        route.rank = MPI_PROC_NULL; /* its displacement need not be that of any memory */
    return route;
}

int route_taken(const struct route *route, int status)
{
    bool has_target = route->rank != MPI_PROC_NULL;
    if (has_target && status == MPI_SUCCESS) profile_count(route->kind, route->window != NULL);
    if (!route->window) return status;
    if (has_target) {
        channel_note_operation(route->ghost, route->bytes);
        demand_end(route->ghost, route->bytes);
    }
    return window_report(route->window, status);
}
