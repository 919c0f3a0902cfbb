/* The configured nodes, which are dialled together when the program first asks for devices. */
#pragma once

#include "client/node.h"

/* In the order of their configuration. One that has a problem and no catalogue was never reached. */
extern struct node *nodes;

/* Dials on the first call, and waits for that on any. Warns of each missing node unless `quiet`. */
void nodes_connect(bool quiet);
void nodes_after_fork(void);
