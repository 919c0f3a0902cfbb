#include "mpi/ghost/placement.h"

#include "mpi/failure.h"
#include "mpi/ghost/settings.h"
#include "mpi/ghost/spread.h"

#include <stdlib.h>

#ifdef HAVE_HWLOC
#include <hwloc.h>

static int domain_around(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t binding)
{
    for (hwloc_obj_t domain = NULL; (domain = hwloc_get_next_obj_by_type(topology, type, domain));)
        if (hwloc_bitmap_isincluded(binding, domain->cpuset)) return (int)domain->logical_index;
    return NO_DOMAIN;
}

static int domain_in(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    bool is_known = binding && hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) == 0;
    int domain = is_known ? domain_around(topology, type, binding) : NO_DOMAIN;
    hwloc_bitmap_free(binding);
    return domain;
}

static int own_domain(enum topology_domain kind)
{
    hwloc_topology_t topology;
    int domain = NO_DOMAIN;
    if (kind == DOMAIN_MACHINE || hwloc_topology_init(&topology) != 0) return domain;
    /* Ranks in different control groups must number the domains alike. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(topology) == 0)
        domain = domain_in(topology, kind == DOMAIN_NUMA ? HWLOC_OBJ_NUMANODE : HWLOC_OBJ_PACKAGE);
    hwloc_topology_destroy(topology);
    if (domain == NO_DOMAIN) ghost_say(VERBOSE_WARN, "a rank is not bound within one domain of CSP_TOPO");
    return domain;
}
#else
static int own_domain(enum topology_domain kind)
{
    int rank;
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    if (kind != DOMAIN_MACHINE && rank == 0)
        log_warning("CSP_TOPO has no effect, since Yonder was built without hwloc; the ghosts are the lowest "
                    "ranks of each node");
    return NO_DOMAIN;
}
#endif

void placement_choose(MPI_Comm node, int *main_ghosts)
{
    const struct ghost_settings *settings = ghost_settings();
    int rank, ranks, domain = own_domain(settings->domain);
    mpi.Comm_rank(node, &rank);
    mpi.Comm_size(node, &ranks);
    int *domains = must_allocate((size_t)ranks, sizeof *domains);
    mpi.Allgather(&domain, 1, MPI_INT, domains, 1, MPI_INT, node);
    spread_ghosts(ranks, domains, settings->ghosts, main_ghosts);
    free(domains);
    if (domain != NO_DOMAIN && main_ghosts[rank] == rank)
        ghost_say(VERBOSE_CONF_G, "rank %d of its node is a ghost in domain %d", rank, domain);
}
