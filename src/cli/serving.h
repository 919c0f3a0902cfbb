/* A server in the foreground, for `yonder serve` and dcld. */
#pragma once

#include "net/address.h"
#include "server/handoff.h"

/* Makes the key if need be, and serves until SIGINT or SIGTERM. `key_file` is NULL for the default. */
bool serve_until_stopped(const struct address *address, const char *key_file,
                         const struct worker_setup *setup, struct problem *problem);
