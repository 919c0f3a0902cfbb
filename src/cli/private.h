/* Private servers, which need no set-up and end with the command that started them. Each start publishes its
 * outcome for the clients, in private_servers.h. */
#pragma once

#include "base/log.h"

#include <sys/types.h>

/* Serves on a local socket until `lifeline` is readable. Returns -1 with a problem. */
pid_t private_start_local(int lifeline, char *name, struct problem *problem);

/* In a child that runs no other program: lets go of all that it has inherited but standard error and these.
 */
void keep_only(int first, int second);
