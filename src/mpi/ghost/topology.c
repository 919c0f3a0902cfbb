#include "mpi/ghost/topology.h"

#include "mpi/ghost/spread.h"

#ifdef HAVE_HWLOC
#include <dlfcn.h>
#include <hwloc.h>

#define SONAME "libhwloc.so.15" /* every release of version 2 */
/* clang-format off */
#define FUNCTIONS(X)                                                                             \
    X(topology_init) X(topology_set_flags) X(topology_load) X(topology_destroy) X(get_cpubind)   \
    X(get_type_depth) X(get_obj_by_depth) X(bitmap_alloc) X(bitmap_free) X(bitmap_isincluded)
/* clang-format on */
#define DECLARE(name) __typeof__(hwloc_##name) *(name);
#define FIND(name) is_whole &= (hwloc.name = dlsym(library, "hwloc_" #name)) != NULL;

static struct {
    FUNCTIONS(DECLARE)
} hwloc;

static bool load_hwloc(void)
{
    void *library = dlopen(SONAME, RTLD_LAZY);
    if (!library) return false;
    bool is_whole = true;
    FUNCTIONS(FIND)
    return is_whole;
}

static int domain_around(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t binding)
{
    hwloc_obj_t domain = hwloc.get_obj_by_depth(topology, hwloc.get_type_depth(topology, type), 0);
    for (; domain; domain = domain->next_cousin)
        if (hwloc.bitmap_isincluded(binding, domain->cpuset)) return (int)domain->logical_index;
    return NO_DOMAIN;
}

static int domain_in(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    hwloc_cpuset_t binding = hwloc.bitmap_alloc();
    bool is_known = binding && hwloc.get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) == 0;
    int domain = is_known ? domain_around(topology, type, binding) : NO_DOMAIN;
    hwloc.bitmap_free(binding);
    return domain;
}

bool topology_find_domain(bool by_numa, int *domain, struct problem *problem)
{
    hwloc_topology_t topology;
    *domain = NO_DOMAIN;
    if (!load_hwloc()) return FAIL(problem, "hwloc's " SONAME " cannot be loaded");
    if (hwloc.topology_init(&topology) != 0) return true;
    /* Ranks in different control groups must number the domains alike. */
    hwloc.topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc.topology_load(topology) == 0)
        *domain = domain_in(topology, by_numa ? HWLOC_OBJ_NUMANODE : HWLOC_OBJ_PACKAGE);
    hwloc.topology_destroy(topology);
    return true;
}
#else
bool topology_find_domain(bool by_numa, int *domain, struct problem *problem)
{
    (void)by_numa;
    *domain = NO_DOMAIN;
    return FAIL(problem, "Yonder was built without hwloc");
}
#endif
