/* Platforms, drivers and devices, with what the nodes have said of them. */
#pragma once

#include "client/session/facts.h"
#include "client/session/instance.h"

/* The platform Yonder or, mirrored, one for each name among the nodes' native platforms. */
struct _cl_platform_id {
    struct object object;
    const struct driver *mirrored;
    cl_platform_id next;
};

/* One native platform on one node. It has no handle, and lasts as long as the process. */
struct driver {
    struct object object;
    struct node *node;
    cl_platform_id platform;
    struct memo *facts;
    cl_device_id devices; /* the whole ones */
    struct driver *next;
};

struct _cl_device_id {
    struct object object;
    cl_platform_id platform;
    struct driver *driver;
    cl_device_id parent, next;
    uint64_t remote_id; /* 0 for a whole device that its node has come back without */
    unsigned number;    /* of a whole device, in the order in which they have come */
    bool listed;        /* by clGetDeviceIDs */
    struct memo *facts;
    cl_version version;
    /* What every launch or buffer is checked against. */
    size_t largest_group, largest_items[3], local_memory, largest_allocation, base_alignment;
    bool narrow_addresses;
    bool works_in_place; /* in any memory of its worker's, as a CPU does */
};

// NOLINTBEGIN(bugprone-macro-parentheses): `device` is declared
#define FOR_DEVICES_OF(node, device)                                               \
    for (const struct driver *owner = (node)->drivers; owner; owner = owner->next) \
        for (cl_device_id device = owner->devices; device; (device) = (device)->next)
// NOLINTEND(bugprone-macro-parentheses)

/* A device without facts or a handle. `size` may leave room for more behind it. */
cl_device_id device_new(size_t size, struct driver *driver, void (*destroy)(struct object *object));
/* Takes the facts over, in place of any that the device had. */
void device_set_facts(cl_device_id device, struct memo *facts);

/* Whether the answer to the query may differ from one call to the next. */
static inline bool device_answer_changes(cl_device_info name)
{
    return name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD;
}

static inline cl_ulong device_number(cl_device_id device, cl_device_info name)
{
    return fact_number(device->facts, name);
}

static inline const char *device_text(cl_device_id device, cl_device_info name)
{
    return fact_text(device->facts, name);
}

static inline const char *driver_text(const struct driver *driver, cl_platform_info name)
{
    return fact_text(driver->facts, name);
}

static inline struct node *device_node(cl_device_id device)
{
    return device->driver->node;
}

static inline bool device_at_least(cl_device_id device, cl_uint major, cl_uint minor)
{
    return device->version >= CL_MAKE_VERSION(major, minor, 0);
}

/* Such a driver can be given any address. */
static inline bool driver_works_in_place(const struct driver *driver)
{
    for (cl_device_id device = driver->devices; device; device = device->next)
        if (!device->works_in_place) return false;
    return true;
}

static inline bool device_lost(cl_device_id device)
{
    while (device->parent) device = device->parent;
    return node_lost(device_node(device)) || !device->remote_id;
}
