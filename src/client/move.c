#include "client/move.h"

#include "client/coherence.h"
#include "client/place.h"

#include <sys/param.h>

enum { PART_SIZE = 4 << 20, RELAY_SLOTS = 4 };

/* The client's memory for one part at a time. */
struct slot {
    struct object object;
    uint8_t bytes[];
};

/* How many of its outermost dimension's steps make a part of the place. */
static size_t part_steps(const struct place *whole, int *axis)
{
    *axis = whole->extent.at[2] > 1 ? 2 : whole->extent.at[1] > 1 ? 1 : 0;
    return MAX(PART_SIZE / (place_size(whole) / whole->extent.at[*axis]), 1);
}

/* Returns the event after which the slot is free again, with a hold on it. */
static cl_event relay(const struct place *part, struct range range, struct replica *from, struct replica *to,
                      struct slot *slot, cl_event slot_free)
{
    struct region memory = region_linear(slot->bytes, place_size(part));
    struct command *read = command_new(queue_for_service(from->unit), CL_COMMAND_READ_BUFFER);
    struct command *write = read ? command_new(queue_for_service(to->unit), CL_COMMAND_WRITE_BUFFER) : NULL;
    if (read) {
        place_read(read, part, memory);
        command_use(read, slot, 0, range);
        coherence_wait_for_writes(read, from, range);
        if (slot_free) command_wait_for(read, slot_free);
        read->planned = read->quiet = true;
        read->flags = COMMAND_AWAITED;
        command_launch(read);
    }
    if (!write) return NULL;
    command_use(write, slot, 0, range);
    place_write(write, part, memory);
    command_wait_for(write, read->event);
    write->flags = COMMAND_AWAITED;
    write->quiet = true;
    coherence_deliver(write);
    return object_hold(write->event);
}

bool move_start(cl_mem storage, struct range range, struct replica *from, struct replica *to)
{
    struct place whole = place_of_range(storage, range), part = whole;
    struct slot *slots[RELAY_SLOTS] = {0};
    cl_event slot_free[RELAY_SLOTS] = {0};
    int axis;
    size_t steps = part_steps(&whole, &axis);
    bool started = true;
    for (size_t done = 0, i = 0; started && done < whole.extent.at[axis];
         done += steps, i = (i + 1) % RELAY_SLOTS) {
        part.origin.at[axis] = whole.origin.at[axis] + done;
        part.extent.at[axis] = MIN(steps, whole.extent.at[axis] - done);
        if (!slots[i]) slots[i] = object_new(sizeof *slots[i] + place_size(&part), KIND_INTERNAL, NULL, NULL);
        cl_event before = slot_free[i];
        slot_free[i] = slots[i] ? relay(&part, memory_is_image(storage) ? range : place_span(&part), from, to,
                                        slots[i], before)
                                : NULL;
        started = slot_free[i] != NULL;
        object_drop(before);
    }
    for (size_t i = 0; i < RELAY_SLOTS; i++) {
        object_drop(slots[i]);
        object_drop(slot_free[i]);
    }
    return started;
}
