#include "mpi/ghost/placement.h"

#include "mpi/failure.h"
#include "mpi/ghost/settings.h"
#include "mpi/ghost/spread.h"
#include "mpi/ghost/topology.h"

#include <stdlib.h>

static int own_domain(enum topology_domain kind)
{
    struct problem problem;
    int rank, domain = NO_DOMAIN;
    if (kind == DOMAIN_MACHINE) return domain;
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    bool has_hwloc = topology_find_domain(kind == DOMAIN_NUMA, &domain, &problem);
    if (!has_hwloc && rank == 0) log_warning("CSP_TOPO has no effect, since %s", problem.text);
    if (has_hwloc && domain == NO_DOMAIN)
        ghost_say(VERBOSE_WARN, "a rank is not bound within one domain of CSP_TOPO");
    return domain;
}

void placement_choose(MPI_Comm node, bool spares_first, int *main_ghosts)
{
    const struct ghost_settings *settings = ghost_settings();
    int rank, ranks, domain = own_domain(settings->domain);
    mpi.Comm_rank(node, &rank);
    mpi.Comm_size(node, &ranks);
    int *domains = must_allocate((size_t)ranks, sizeof *domains);
    mpi.Allgather(&domain, 1, MPI_INT, domains, 1, MPI_INT, node);
    spread_ghosts(ranks, domains, spares_first ? 1 : 0, settings->ghosts, main_ghosts);
    free(domains);
    if (domain != NO_DOMAIN && main_ghosts[rank] == rank)
        ghost_say(VERBOSE_CONF_G, "rank %d of its node is a ghost in domain %d", rank, domain);
}
