/* Unix sockets between the processes of one user. Their names are abstract, so they leave no file behind. */
#pragma once

#include "base/log.h"

enum { LOCAL_NAME_SIZE = 48 };

/* Listens under a fresh name. These return -1 with a problem. */
int local_listen(char name[LOCAL_NAME_SIZE], struct problem *problem);
int local_connect(const char *name, struct problem *problem);

bool local_is_socket(int fd);
/* Anyone can use an abstract name, so both ends must ask this. */
bool local_peer_is_us(int fd);
