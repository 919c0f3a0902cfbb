/* Where this thread is bound. hwloc is loaded on demand, so that building for an MPI does not need it. */
#pragma once

#include "base/log.h"

/* The number of the NUMA node, or else the socket, that holds the whole binding; NO_DOMAIN if none does.
 * Fails without hwloc. */
bool topology_find_domain(bool by_numa, int *domain, struct problem *problem);
