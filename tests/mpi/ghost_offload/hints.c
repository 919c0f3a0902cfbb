/* Which communicators offload. The test reads the profile of the scenarios that use `exchange`. */
#include "fixture.h"

static void check_offloads(MPI_Comm child)
{
    move_while_outside(child, MEDIUM);
    MPI_Comm_free(&child);
}

OFFLOAD_SCENARIO(spellings_of_the_promises)
{
    const char *const lists[] = {"anytag_notag", "anysrc|anytag_notag", "any_src|any_tag_same_tag"};
    for (int i = 0; i < 3; i++)
        check_offloads(world_with(info_of("datatype_used", "predefined", "wildcard_used", lists[i], NULL)));
}

OFFLOAD_SCENARIO(promises_at_split_type)
{
    check_offloads(node_with(info_of(PROMISES, NULL)));
}

static void check_topologies(MPI_Comm parent)
{
    const int no_edges[64] = {0}, weight = 1;
    MPI_Comm child, grid;
    MPI_Cart_create(parent, 1, &size, (int[]){0}, 0, &grid);
    MPI_Info info = info_of(PROMISES, NULL);
    MPI_Comm_set_info(grid, info);
    MPI_Info_free(&info);
    MPI_Cart_sub(grid, (int[]){1}, &child);
    check_offloads(child);
    check_offloads(grid);
    MPI_Graph_create(parent, size, no_edges, no_edges, 0, &child);
    check_offloads(child);
    MPI_Dist_graph_create(parent, 1, &rank, (int[]){1}, &partner, &weight, MPI_INFO_NULL, 0, &child);
    check_offloads(child);
    MPI_Dist_graph_create_adjacent(parent, 1, &partner, &weight, 1, &partner, &weight, MPI_INFO_NULL, 0,
                                   &child);
    check_offloads(child);
}

OFFLOAD_SCENARIO(set_info_serves_later_communicators)
{
    MPI_Comm parent, child;
    MPI_Group group;
    MPI_Request request;
    MPI_Info info = info_of(PROMISES, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_group(parent, &group);
    MPI_Comm_set_info(parent, info);
    MPI_Comm_dup(parent, &child);
    check_offloads(child);
    MPI_Comm_idup(parent, &child, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_offloads(child);
    MPI_Comm_split(parent, 0, rank, &child);
    check_offloads(child);
    MPI_Comm_create(parent, group, &child);
    check_offloads(child);
    MPI_Comm_create_group(parent, group, 0, &child);
    check_offloads(child);
    check_topologies(parent);
    MPI_Group_free(&group);
    MPI_Info_free(&info);
    MPI_Comm_free(&parent);
}

/* One MPI_Isend and one MPI_Irecv on each rank. */
static void exchange(MPI_Comm through, int *memory, int bytes)
{
    MPI_Request requests[2];
    MPI_Irecv(memory, bytes, MPI_BYTE, partner, 0, through, &requests[0]);
    MPI_Isend(memory + LARGE, bytes, MPI_BYTE, partner, 0, through, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void exchange_with(MPI_Info info, int bytes)
{
    MPI_Comm through = world_with(info);
    exchange(through, mapped, bytes);
    MPI_Comm_free(&through);
}

OFFLOAD_SCENARIO(sizes_around_8192)
{
    for (int bytes = 8190; bytes <= 8194; bytes++) exchange(comm, mapped, bytes);
}

OFFLOAD_SCENARIO(own_threshold)
{
    for (int bytes = 99; bytes <= 101; bytes++)
        exchange_with(info_of(PROMISES, "offload_min_msgsz", "100", NULL), bytes);
}

OFFLOAD_SCENARIO(nothing_to_offload)
{
    MPI_Win window;
    int *unregistered;
    exchange_with(info_of("datatype_used", "predefined", NULL), LARGE);
    exchange_with(info_of("wildcard_used", "none", NULL), LARGE);
    exchange_with(info_of(PROMISES, "wildcard_used", "anysrc", NULL), LARGE);
    exchange_with(info_of(PROMISES, "wildcard_used", "any_src", NULL), LARGE);
    exchange_with(info_of(PROMISES, "datatype_used", "predefined|derived", NULL), LARGE);
    exchange_with(info_of(PROMISES, "datatype_used", is_sender ? "predefined" : "derived", NULL), LARGE);
    exchange(comm, unmapped, LARGE);

    MPI_Comm node = node_with(info_of("shmbuf_regist", "false", NULL));
    MPI_Win_allocate_shared(ARENA * sizeof(int), 1, MPI_INFO_NULL, node, (void *)&unregistered, &window);
    exchange(comm, unregistered, LARGE);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);

    MPI_Info info = info_of(PROMISES, NULL);
    MPI_Comm_set_info(MPI_COMM_WORLD, info);
    exchange(MPI_COMM_WORLD, mapped, LARGE);
    MPI_Info_free(&info);
}
