#include "mpi/ghost/crew.h"

#include "mpi/ghost/placement.h"
#include "mpi/ghost/settings.h"

#include <stdlib.h>

struct crew crew;

static int *all_ghosts; /* node by node */

static void require_enough_ranks(int places)
{
    struct problem problem = {""};
    char host[MPI_MAX_PROCESSOR_NAME];
    int ghosts = ghost_settings()->ghosts;
    mpi.Get_processor_name(host, &(int){0});
    if (places <= ghosts)
        problem_set(
            &problem,
            "CSP_NG=%d leaves the program no rank on %s, which has %d; start more ranks than ghosts on "
            "every node",
            ghosts, host, places);
    end_job_together(problem.text);
}

/* Gives every rank's `own` number, by rank. */
static int *gather(int own)
{
    int *all = must_allocate((size_t)crew.size, sizeof *all);
    mpi.Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, crew.world);
    return all;
}

static void choose_ghosts(int places)
{
    int place;
    int *members = must_allocate((size_t)places, sizeof *members);
    int *main_ghosts = must_allocate((size_t)places, sizeof *main_ghosts);
    mpi.Comm_rank(crew.node, &place);
    mpi.Allgather(&crew.rank, 1, MPI_INT, members, 1, MPI_INT, crew.node);
    /* Launchers give the job's input to rank 0, which may have read some of it by now. */
    placement_choose(crew.node, members[0] == 0, main_ghosts);
    crew.main_ghosts = gather(members[main_ghosts[place]]);
    crew.is_ghost = main_ghosts[place] == place;

    int *nodes = gather(members[0]); /* a node's first rank, which becomes its number */
    for (int rank = 0; rank < crew.size; rank++)
        nodes[rank] = nodes[rank] == rank ? crew.node_count++ : nodes[nodes[rank]];
    crew.nodes = nodes;
    free(main_ghosts);
    free(members);
}

static void list_members(int places)
{
    int *ranks = must_allocate((size_t)places, sizeof *ranks);
    int *listed = must_allocate((size_t)crew.node_count, sizeof *listed);
    crew.ghost_count = ghost_settings()->ghosts;
    all_ghosts = must_allocate((size_t)crew.node_count * (size_t)crew.ghost_count, sizeof *all_ghosts);
    for (int rank = 0; rank < crew.size; rank++) {
        int node = crew.nodes[rank];
        if (crew.main_ghosts[rank] == rank)
            all_ghosts[node * crew.ghost_count + listed[node]++] = rank;
        else if (node == crew.nodes[crew.rank])
            ranks[crew.rank_count++] = rank;
    }
    crew.ghosts = crew_ghosts_near(crew.rank);
    crew.ranks = ranks;
    free(listed);
}

void crew_start(void)
{
    int places;
    mpi.Comm_dup(MPI_COMM_WORLD, &crew.world);
    mpi.Comm_set_errhandler(crew.world, MPI_ERRORS_ARE_FATAL); /* MPICH would follow the true world's */
    mpi.Comm_rank(crew.world, &crew.rank);
    mpi.Comm_size(crew.world, &crew.size);
    mpi.Comm_split_type(crew.world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &crew.node);
    mpi.Comm_size(crew.node, &places);
    require_enough_ranks(places);
    choose_ghosts(places);
    list_members(places);
}

void crew_stop(void)
{
    mpi.Comm_free(&crew.node);
    mpi.Comm_free(&crew.world);
}

const int *crew_all_ghosts(void)
{
    return all_ghosts;
}

const int *crew_ghosts_near(int rank)
{
    return &all_ghosts[(size_t)crew.nodes[rank] * (size_t)crew.ghost_count];
}

int *ranks_within(MPI_Comm whole, MPI_Group part)
{
    int count;
    MPI_Group all;
    mpi.Group_size(part, &count);
    int *members = must_allocate((size_t)count, sizeof *members),
        *ranks = must_allocate((size_t)count, sizeof *ranks);
    for (int i = 0; i < count; i++) members[i] = i;
    mpi.Comm_group(whole, &all);
    mpi.Group_translate_ranks(part, count, members, all, ranks);
    mpi.Group_free(&all);
    free(members);
    for (int i = 0; i < count; i++) {
        if (ranks[i] != MPI_UNDEFINED) continue;
        free(ranks);
        return NULL;
    }
    return ranks;
}

int *crew_ranks_of(MPI_Comm comm)
{
    MPI_Group group;
    mpi.Comm_group(comm, &group);
    int *ranks = ranks_within(crew.world, group);
    mpi.Group_free(&group);
    return ranks;
}
