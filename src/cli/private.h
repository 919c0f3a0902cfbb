/* Private servers, which need no set-up and end with the command that started them. Each start publishes its
 * outcome for the clients, in private_servers.h. */
#pragma once

#include "client/node_list.h"

#include <sys/types.h>

/* private.c. Serves on a local socket until `lifeline` is readable. Returns -1 with a problem. */
pid_t private_start_local(int lifeline, char *name, struct problem *problem);

/* remote.c: running `yonder private MODE` on other machines. */

/* What a private server says first. Other lines may come from a login script. */
#define PRIVATE_READY "yonder-private-1 "

/* For `sh -c`, on the heap. It has no quote or newline of its own, so any login shell passes it on. */
char *remote_script(const char *mode);
/* Starts the command with pipes, and tells the script what it needs. */
struct remote {
    pid_t pid;
    int input, output;
};
bool remote_start(struct remote *remote, char **command, bool own_session, int errors,
                  struct problem *problem);
/* Reads up to the next greeting, and keeps what follows PRIVATE_READY. Sets `problem` if a machine lacks
 * yonder. Returns false at the end of the output or of the time, or when `stop` is readable. */
bool remote_await_greeting(const struct remote *remote, int stop, int64_t deadline, char *text, size_t size,
                           struct problem *problem);
/* Closes its input, and gives it a moment to end by itself. Returns the wait status. */
int remote_end(struct remote *remote);

/* ssh.c. Logins overlap: the first returns at once, and the second waits for the outcome. */
struct ssh_start {
    pid_t pid;
    int outcome;
};
/* Whether there is a terminal at which ssh may ask for a password. */
bool ssh_may_ask(void);
struct ssh_start ssh_start(const struct node_name *name, int lifeline);
void ssh_await(const struct node_name *name, struct ssh_start *start);

/* slurm.c. Appends the nodes that have started, each with a comma before it. Returns whether all have. */
bool slurm_start(struct remote *srun, struct bytes *nodes);

/* In a child that runs no other program: closes what it has inherited, but for the standard three and these.
 */
void keep_only(int first, int second);
