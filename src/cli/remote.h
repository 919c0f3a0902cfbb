/* Running `yonder private MODE` on other machines. */
#pragma once

#include "base/log.h"

#include <stdint.h>
#include <sys/types.h>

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
