/* The calls by which a communicator gets hints: its own, or those that its parent has for it. */
#include "mpi/ghost/offload/chain.h"
#include "mpi/ghost/offload/channels.h"

static int derived(int error, MPI_Comm parent, const MPI_Info *info, const MPI_Comm *child)
{
    if (error == MPI_SUCCESS) channel_derive(parent, info, *child);
    return error;
}

static int set_info(MPI_Comm comm, MPI_Info info)
{
    int error = before_offload.Comm_set_info(comm, info);
    if (error == MPI_SUCCESS) channel_bequeath(comm, info);
    return error;
}

static int dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *child)
{
    return derived(before_offload.Comm_dup_with_info(comm, info, child), comm, &info, child);
}

static int split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *child)
{
    return derived(before_offload.Comm_split_type(comm, type, key, info, child), comm, &info, child);
}

static int duplicate(MPI_Comm comm, MPI_Comm *child)
{
    return derived(before_offload.Comm_dup(comm, child), comm, NULL, child);
}

static int begin_duplicate(MPI_Comm comm, MPI_Comm *child, MPI_Request *request)
{
    channel_begin_duplicate(comm);
    int error = before_offload.Comm_idup(comm, child, request);
    channel_end_duplicate(error == MPI_SUCCESS ? *child : MPI_COMM_NULL);
    return error;
}

static int split(MPI_Comm comm, int colour, int key, MPI_Comm *child)
{
    return derived(before_offload.Comm_split(comm, colour, key, child), comm, NULL, child);
}

static int create(MPI_Comm comm, MPI_Group group, MPI_Comm *child)
{
    return derived(before_offload.Comm_create(comm, group, child), comm, NULL, child);
}

static int create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *child)
{
    return derived(before_offload.Comm_create_group(comm, group, tag, child), comm, NULL, child);
}

static int cart_create(MPI_Comm comm, int count, const int sizes[], const int periods[], int reorder,
                       MPI_Comm *child)
{
    return derived(before_offload.Cart_create(comm, count, sizes, periods, reorder, child), comm, NULL,
                   child);
}

static int cart_sub(MPI_Comm comm, const int kept[], MPI_Comm *child)
{
    return derived(before_offload.Cart_sub(comm, kept, child), comm, NULL, child);
}

static int graph_create(MPI_Comm comm, int count, const int index[], const int edges[], int reorder,
                        MPI_Comm *child)
{
    return derived(before_offload.Graph_create(comm, count, index, edges, reorder, child), comm, NULL, child);
}

static int dist_graph_create(MPI_Comm comm, int count, const int sources[], const int degrees[],
                             const int targets[], const int weights[], MPI_Info info, int reorder,
                             MPI_Comm *child)
{
    int error = before_offload.Dist_graph_create(comm, count, sources, degrees, targets, weights, info,
                                                 reorder, child);
    return derived(error, comm, NULL, child);
}

static int dist_graph_create_adjacent(MPI_Comm comm, int source_count, const int sources[],
                                      const int source_weights[], int target_count, const int targets[],
                                      const int target_weights[], MPI_Info info, int reorder, MPI_Comm *child)
{
    int error =
        before_offload.Dist_graph_create_adjacent(comm, source_count, sources, source_weights, target_count,
                                                  targets, target_weights, info, reorder, child);
    return derived(error, comm, NULL, child);
}

void hook_constructors(void)
{
    hooks.Comm_set_info = set_info;
    hooks.Comm_dup_with_info = dup_with_info;
    hooks.Comm_split_type = split_type;
    hooks.Comm_dup = duplicate;
    hooks.Comm_idup = begin_duplicate;
    hooks.Comm_split = split;
    hooks.Comm_create = create;
    hooks.Comm_create_group = create_group;
    hooks.Cart_create = cart_create;
    hooks.Cart_sub = cart_sub;
    hooks.Graph_create = graph_create;
    hooks.Dist_graph_create = dist_graph_create;
    hooks.Dist_graph_create_adjacent = dist_graph_create_adjacent;
}
