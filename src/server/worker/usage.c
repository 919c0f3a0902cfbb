#include "server/worker/usage.h"

#include "server/worker/load.h"

static uint64_t held[ID_STRIDE]; /* by the id of a whole device */

static uint64_t device_of(const struct object *memory)
{
    return ((const struct context *)memory->parent)->device->root_id;
}

static void refund(struct object *object)
{
    uint64_t device = device_of(object);
    held[device] -= ((struct memory *)object)->charged;
    load_show_memory(device, held[device]);
}

cl_int usage_charge(struct memory *memory, uint64_t bytes)
{
    if (memory->object.error) return memory->object.error;
    uint64_t device = device_of(&memory->object);
    memory->charged = bytes;
    memory->object.destroy = refund;
    held[device] += bytes;
    load_show_memory(device, held[device]);
    return CL_SUCCESS;
}
