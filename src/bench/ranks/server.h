/* The server that the clients use: the plan's, or one that the root runs under a temporary key. */
#pragma once

#include "bench/ranks/plan.h"

#include <sys/types.h>

struct server {
    char address[ADDRESS_TEXT_SIZE];
    pid_t process; /* of our own server, on the root; else 0 */
    int key_file;  /* or -1 */
};

/* Collective. Sets the variables that lead Yonder's client there. Close it also after a failure. */
bool server_open(struct server *server, const struct plan *plan, struct problem *problem);
void server_close(struct server *server);
