/* Settles the nodes for this process and its descendants, and runs the private server if `local` is among
 * them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct cluster {
    pid_t server; /* or 0 */
    int lifeline; /* the server ends when this closes, so also when we are killed */
};

/* `on` is the value of --on, or NULL. Returns an exit status, and has complained if that is not 0. */
int cluster_open(struct cluster *cluster, const char *on);
void cluster_close(struct cluster *cluster);
