/* Chooses the device behind a source address. It stays open, and all carriers and pins from there share it.
 */
#pragma once

#include "net/transport/fabric/ip.h"
#include "net/transport/fabric/library.h"

/* These numbers travel in offers. Only verbs is hardware. */
enum fabric_provider { PROVIDER_VERBS = 1, PROVIDER_TCP = 2 };

/* Room for all the operations that a carrier can have posted in one direction. */
enum { FABRIC_QUEUE_DEPTH = 64 };

struct fabric_device {
    enum fabric_provider provider;
    union fabric_ip source;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    bool caches_pins;
    struct fabric_device *next;
};

/* Any thread may call these. NULL with a problem. */
struct fabric_device *fabric_device_of(enum fabric_provider provider, const union fabric_ip *source,
                                       bool hardware_only, struct problem *problem);
struct fabric_device *fabric_best_device(const union fabric_ip *source, bool hardware_only,
                                         struct problem *problem);
