#include "client/session/device.h"

#include "client/session/capabilities.h"

#include <sys/param.h>

static void note_limits(cl_device_id device)
{
    const cl_device_info name = CL_DEVICE_MAX_WORK_ITEM_SIZES;
    const struct memo *items = memo_find(device->facts, BLOB_OF(name));
    if (items)
        memcpy(device->largest_items, items->value.data,
               MIN(items->value.size, sizeof device->largest_items));
    device->version = opencl_version_in(device_text(device, CL_DEVICE_VERSION));
    device->largest_group = device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    device->local_memory = device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
    device->largest_allocation = device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    device->base_alignment = device_number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / CHAR_BIT;
    if (device->base_alignment == 0) device->base_alignment = 1;
    device->narrow_addresses = device_number(device, CL_DEVICE_ADDRESS_BITS) == 32;
}

cl_device_id device_new(size_t size, struct driver *driver, void (*destroy)(struct object *object))
{
    cl_device_id device = object_new(size, KIND_DEVICE, NULL, destroy);
    if (!device) return NULL;
    device->object.dispatch_data = driver->platform->object.dispatch_data;
    device->platform = driver->platform;
    device->driver = driver;
    return device;
}

void device_set_facts(cl_device_id device, struct memo *facts)
{
    memos_free(&device->facts);
    memos_free(&device->object.memos);
    device->facts = facts;
    device->works_in_place = capabilities_work_in_place(facts);
    capabilities_mask(&device->facts);
    note_limits(device);
}
