/* The one-sided operations, each sent along its route. */
#include "mpi/ghost/rma/route.h"

#define COUNT_TYPE int
#define SIZED(name) name
#include "mpi/ghost/rma/counted_operations.h"
#undef COUNT_TYPE
#undef SIZED

#if MPI_VERSION >= 4
#define COUNT_TYPE MPI_Count
#define SIZED(name) name##_c
#include "mpi/ghost/rma/counted_operations.h"
#endif

static int fetch_and_op(const void *data, void *result, MPI_Datatype type, int rank, MPI_Aint displacement,
                        MPI_Op op, MPI_Win win)
{
    struct route to = route_find(PROFILED_FETCH_AND_OP, win, rank, displacement, 1, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.Fetch_and_op(data, result, type, to.rank, to.displacement, op, to.win));
}

static int compare_and_swap(const void *data, const void *expected, void *result, MPI_Datatype type, int rank,
                            MPI_Aint displacement, MPI_Win win)
{
    struct route to = route_find(PROFILED_COMPARE_AND_SWAP, win, rank, displacement, 1, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to,
                       mpi.Compare_and_swap(data, expected, result, type, to.rank, to.displacement, to.win));
}

void hook_operations(void)
{
    hook_counted_operations();
#if MPI_VERSION >= 4
    hook_counted_operations_c();
#endif
    hooks.Fetch_and_op = fetch_and_op;
    hooks.Compare_and_swap = compare_and_swap;
}
