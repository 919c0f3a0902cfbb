/* Finds out by trial whether MPI's messages between nodes arrive on sockets that a sleeper watches. */
#pragma once

#include <stdbool.h>

/* Collective over the true world, which must span several nodes. One rank of each is its `leader`. All get
 * the same answer, since a wake-up needs both ends: it is yes only if every node has seen it. */
bool probe_finds_sockets(bool is_leader);
