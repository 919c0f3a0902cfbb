/* Ranks that are in no domain count as one more. */
#include "mpi/ghost/spread.h"

#include <stdbool.h>

enum { UNDECIDED = -1 };

struct node {
    int ranks;
    const int *domains;
    int *main_ghosts;
};

struct census {
    int ghosts, users;
};

static bool is_ghost(const struct node *node, int rank)
{
    return node->main_ghosts[rank] == rank;
}

static struct census census_around(const struct node *node, int rank)
{
    struct census census = {0};
    for (int other = 0; other < node->ranks; other++)
        if (node->domains[other] == node->domains[rank]) {
            census.ghosts += is_ghost(node, other);
            census.users += !is_ghost(node, other);
        }
    return census;
}

/* By users per ghost. Among domains without a ghost, by users. A domain's last user comes last, as it would
 * have no one to serve. */
static bool needs_ghost_more(struct census a, struct census b)
{
    if ((a.users > 1) != (b.users > 1)) return a.users > 1;
    if (!a.ghosts && !b.ghosts) return a.users > b.users;
    return a.users * b.ghosts > b.users * a.ghosts;
}

static int next_ghost(const struct node *node, int first_candidate)
{
    int best = UNDECIDED;
    struct census neediest = {0};
    for (int rank = first_candidate; rank < node->ranks; rank++) {
        if (is_ghost(node, rank)) continue;
        struct census census = census_around(node, rank);
        if (best != UNDECIDED && !needs_ghost_more(census, neediest)) continue;
        best = rank;
        neediest = census;
    }
    return best;
}

static int load_of(const struct node *node, int ghost)
{
    int load = 0;
    for (int rank = 0; rank < node->ranks; rank++) load += node->main_ghosts[rank] == ghost;
    return load;
}

static int least_loaded_ghost(const struct node *node, int user, bool only_near)
{
    int best = UNDECIDED;
    for (int ghost = 0; ghost < node->ranks; ghost++) {
        if (!is_ghost(node, ghost) || (only_near && node->domains[ghost] != node->domains[user])) continue;
        if (best == UNDECIDED || load_of(node, ghost) < load_of(node, best)) best = ghost;
    }
    return best;
}

static void assign_users(const struct node *node, bool only_near)
{
    for (int user = 0; user < node->ranks; user++)
        if (node->main_ghosts[user] == UNDECIDED)
            node->main_ghosts[user] = least_loaded_ghost(node, user, only_near);
}

void spread_ghosts(int ranks, const int *domains, int first_candidate, int ghosts, int *main_ghosts)
{
    const struct node node = {ranks, domains, main_ghosts};
    for (int rank = 0; rank < ranks; rank++) main_ghosts[rank] = UNDECIDED;
    for (int i = 0; i < ghosts; i++) {
        int ghost = next_ghost(&node, first_candidate);
        main_ghosts[ghost] = ghost;
    }
    assign_users(&node, true);
    assign_users(&node, false);
}
