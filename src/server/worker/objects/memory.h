/* What the requests that make memory objects share. */
#pragma once

#include "server/worker/objects/objects.h"

/* A structure of `size` bytes that starts with a memory object. It has failed if its parent is not there. */
static inline struct memory *memory_add(uint64_t id, enum kind kind, size_t size, uint64_t parent_id,
                                        unsigned parent_kinds)
{
    cl_int status = CL_SUCCESS;
    struct memory *memory = object_add(id, kind, size, object_find(parent_id, parent_kinds, &status));
    memory->object.error = status;
    memory->element_size = 1;
    return memory;
}

/* The client deals with host pointers and with limits on the host's access. */
static inline cl_mem_flags memory_device_flags(cl_mem_flags flags)
{
    return flags & ~(cl_mem_flags)(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY |
                                   CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
}
