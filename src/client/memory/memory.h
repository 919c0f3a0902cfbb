/* The life of memory objects. The client keeps each one's recipe, and has it made on a unit
 * when a command first needs it there. */
#pragma once

#include "client/memory/object.h"
#include "client/memory/replica.h"

/* A new object that is its own storage, or a view of `parent` from its byte `offset` on. */
cl_mem memory_new(cl_context context, cl_mem_object_type type, cl_mem_flags flags, size_t size);
cl_mem memory_new_view(cl_mem parent, cl_mem_object_type type, cl_mem_flags flags, size_t offset,
                       size_t size);

/* As object_finish does. */
cl_int memory_finish(cl_mem memory, cl_int status);
/* Whether any storage that the program has released is still kept by commands. */
bool memory_awaits_release(void);

/* Whether a refusal may not hold the next time. */
static inline bool is_lack_of_room(cl_int status)
{
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
           status == CL_OUT_OF_HOST_MEMORY;
}

/* The bytes that making the object takes from a device. */
size_t memory_footprint(cl_mem memory);

/* NULL if the object has never been on the unit. */
struct replica *memory_replica(cl_mem memory, const struct unit *unit);
/* Has the object made on a bound unit unless it is there. NULL when memory has run out. */
struct replica *memory_place(cl_mem memory, struct unit *unit);

enum verdict_wait {
    WAIT_IF_NEW, /* to the driver, as a recipe */
    WAIT_ALWAYS,
};

/* The same, with the driver's verdict. */
cl_int memory_place_checked(cl_mem memory, struct unit *unit, enum verdict_wait wait);
/* The same for a new object, with the worker's answer, which the caller frees. */
cl_int memory_place_and_ask(cl_mem memory, struct unit *unit, struct bytes *answer);
