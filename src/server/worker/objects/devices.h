/* The native platforms and their devices. */
#pragma once

#include "base/log.h"
#include "server/worker/objects/objects.h"

/* Loads the drivers and finds the devices of the platforms whose name contains `filter`. */
void devices_load(const char *filter, bool first_only, struct problem *problem);

/* Appends a `device` with its facts. */
void device_describe(const struct device *device, struct bytes *out);

/* Appends the answer to `partition`. With `first_id` 0 the sub-devices are only counted. */
cl_int device_partition(struct device *parent, const cl_device_partition_property *properties,
                        uint64_t first_id, struct bytes *out);

/* The root devices have the ids from 1 to this. */
uint64_t devices_count(void);

/* The filter that was given, with which another process finds the same devices under the same ids. */
const char *devices_filter(void);

/* An extension's function, or NULL. */
void *device_function(const struct device *device, const char *name);

static inline bool device_at_least(const struct device *device, cl_uint major, cl_uint minor)
{
    return device->version >= CL_MAKE_VERSION(major, minor, 0);
}

/* The whole device, which lasts as long as the process. */
static inline const struct device *device_root(const struct device *device)
{
    while (device->object.parent) device = (const struct device *)device->object.parent;
    return device;
}
