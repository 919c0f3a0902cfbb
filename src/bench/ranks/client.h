/* One rank as an OpenCL client of the server in YONDER_NODES. */
#pragma once

#include "base/log.h"

struct client;

/* Transfers can have up to `capacity` bytes. */
struct client *client_open(unsigned device, size_t capacity, struct problem *problem);
/* Takes NULL too. */
void client_close(struct client *client);

/* These work for at least `ms`, check the results, and give a rate. */
bool client_run_kernels(struct client *client, unsigned ms, double *kernels_a_second,
                        struct problem *problem);
bool client_transfer(struct client *client, unsigned ms, size_t size, double *mb_a_second,
                     struct problem *problem);
