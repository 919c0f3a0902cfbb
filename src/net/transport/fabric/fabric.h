/* RDMA through libfabric, which is loaded when first needed. */
#pragma once

#include "net/transport/carrier.h"
#include "net/transport/fabric/hardware.h"

/* Whether RDMA could start from this numeric address. */
bool fabric_check(const char *host, struct problem *problem);

/* `socket` is the connected TCP socket that the carrier is to replace; its own address selects the port.
 * `hardware_only` rules out providers that only imitate RDMA. These return NULL with a problem. */
struct carrier *fabric_offer(int socket, bool hardware_only, struct bytes *offer, struct problem *problem);
struct carrier *fabric_take(int socket, bool hardware_only, struct blob offer, struct problem *problem);

/* Keeps memory registered for the carriers that start from `host`, so that lending a part of it costs no
 * registration. Peers may read it until it is unpinned, and never write it. Memory that the device does not
 * take still gets a pin, and moves more slowly. Any thread may call these. NULL with a problem. */
struct fabric_pin *fabric_pin(const char *host, void *base, size_t size, struct problem *problem);
/* The same, but peers may not read it, even while it is lent: carriers send copies. */
struct fabric_pin *fabric_pin_private(const char *host, void *base, size_t size, struct problem *problem);
void fabric_unpin(struct fabric_pin *pin);
