/* What a buffer, an image, a pipe, or an allocation of SVM or USM consists of. */
#pragma once

#include "client/core/object.h"
#include "client/memory/shadow.h"

/* Beside the CL_MEM_OBJECT_ types. Such objects have no handle. */
enum { MEMORY_ALLOCATION = 1, MEMORY_TWIN };

/* How a storage's copies are kept in step. */
enum keeping {
    KEPT_BY_RANGE, /* coherence.h */
    KEPT_ONCE,     /* a pipe: nothing can be moved */
    KEPT_TRACKED,  /* the host's memory is its home: tracking/ */
};

#define DEVICE_ACCESS_FLAGS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define HOST_ACCESS_FLAGS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
#define HOST_POINTER_FLAGS (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)

/* An object's own contents, which its sub-buffers and views share. */
struct contents {
    struct ranges written; /* by initial data, or by a command that has succeeded */
    /* Wider: all that any command was ever to put on a device. A map fetches nothing else. */
    struct ranges on_devices;
    uint64_t version;         /* counts the writes that have succeeded */
    uint64_t launches_before; /* of SVM, which any later kernel may reach: its unit's count at its making */
    struct writers {
        size_t count;           /* of planned commands that may change it, on any unit */
        cl_command_queue queue; /* of all those, or NULL if they have several */
        uint64_t latest;        /* coherence_plans() when the last of all was planned */
    } writers;
    struct shadow shadow;
    size_t handles;     /* that the program has, of the object and its views */
    size_t accesses[4]; /* by commands that have not ended, for each combination of READS and WRITES */
};

struct _cl_mem {
    struct object object;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t size;
    void *host_pointer;
    bool has_properties;
    cl_mem parent;  /* what it was made from */
    cl_mem storage; /* itself, or the furthest of those */
    size_t offset;  /* in the storage */
    struct replica *replicas;
    struct contents contents;
    enum keeping keeping; /* of a storage */
    cl_uint map_count;
    /* Images, with pitches as they are in the host's memory. A pipe's packet is its element. */
    cl_image_format format;
    struct vec3 extent; /* as a region gives it: an array's layers are its last dimension */
    size_t element_size, row_pitch, slice_pitch;
    struct pitches {
        size_t row, slice;
    } told; /* to the driver */
};

static inline bool memory_is_image(cl_mem memory)
{
    return memory->type >= CL_MEM_OBJECT_IMAGE2D && memory->type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

static inline bool memory_is_allocation(cl_mem memory)
{
    return memory->type == MEMORY_ALLOCATION;
}

static inline bool memory_is_tracked(cl_mem memory)
{
    return memory->storage->keeping == KEPT_TRACKED;
}

/* Whether only commands that name it can change it, and those only on devices. */
static inline bool memory_is_ordinary(cl_mem memory)
{
    return memory->storage->keeping == KEPT_BY_RANGE && !memory_is_allocation(memory->storage);
}

/* The furthest of itself and its parents that the program has made as a memory object. */
static inline cl_mem memory_root(cl_mem memory)
{
    while (memory->parent && !memory_is_allocation(memory->parent)) memory = memory->parent;
    return memory;
}

/* Its offset in that. */
static inline size_t memory_origin(cl_mem memory)
{
    return memory->offset ? memory->offset - memory_root(memory)->offset : 0;
}

/* The bytes of its storage that the object covers. */
static inline struct range memory_range(cl_mem memory)
{
    return (struct range){memory->offset, memory->offset + memory->size};
}
