/* Other processes. Each is this program again, playing a ROLE, since the library reads its settings once. */
#pragma once

#include "fixture.h"

enum { ROLE_SKIPPED = 77, PEER_REGION = 16 << 20 };

struct peer {
    pid_t pid;
    const char *uri;
};

/* `timeout` is the process's YONDER_TIMEOUT in milliseconds, or 0 for ours. Gives the exit status. */
int run_role(const char *role, int timeout);
/* A process that echoes, and that exits as soon as it sees a message of 3 bytes. */
struct peer start_peer(const char *peer_progress, int timeout);
/* Its region of PEER_REGION bytes, open to both directions. */
struct cci_rma_handle peer_handle(cci_connection_t *connection);
void stop_peer(struct peer peer); /* with SIGSTOP */
int wait_for_exit(pid_t pid);
void kill_peers(void);
void die_with_parent(void);
