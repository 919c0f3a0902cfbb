/* The platform Yonder or, mirrored, one for each name among the nodes' native platforms. */
#pragma once

#include "client/node.h"

/* One native platform on one node. */
struct driver {
    struct node *node;
    struct memo *facts;
    struct driver *next;
};

struct _cl_platform_id {
    struct object object;
    const struct driver *mirrored;
    struct bytes devices; /* cl_device_id, the whole ones */
    cl_platform_id next;
};

/* Adds the devices of a node's catalogue. */
void platforms_add_devices(struct node *node);

const char *driver_text(const struct driver *driver, cl_platform_info name);

/* A null platform stands for the first. */
cl_int platform_resolve(cl_platform_id *platform);

/* Appends the platform's devices of a type to `found`. */
cl_int platform_find_devices(cl_platform_id platform, cl_device_type type, struct bytes *found);
