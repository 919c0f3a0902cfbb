/* What concerns every kind of memory object. */
#include "client/core/answer.h"
#include "client/memory/allocation.h"
#include "client/memory/checks.h"
#include "client/memory/pointers.h"
#include "client/memory/tracking/release.h"
#include "client/memory/unmap.h"
#include "client/predict/write_behind.h"

cl_int clRetainMemObject(cl_mem memory)
{
    return object_retain(memory, KIND_MEMORY);
}

static void precede_release(void *object)
{
    cl_mem memory = object;
    write_behind_precede_release(memory);
    if (memory->storage->contents.handles != 1) return;
    unmaps_let_go(memory->storage);
    if (memory_is_tracked(memory) && !memory_is_allocation(memory->storage)) tracked_let_go(memory->storage);
}

cl_int clReleaseMemObject(cl_mem memory)
{
    TIMED;
    return object_release_after(precede_release, memory, KIND_MEMORY);
}

cl_int clSetMemObjectDestructorCallback(cl_mem memory, void(CL_CALLBACK *function)(cl_mem, void *),
                                        void *data)
{
    TIMED;
    return object_on_destruction(memory, KIND_MEMORY, (void(CL_CALLBACK *)(void *, void *))function, data);
}

cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(object_check(memory, KIND_MEMORY));
    switch (name) {
    case CL_MEM_TYPE: return ANSWER(cl_mem_object_type, memory->type);
    case CL_MEM_FLAGS: return ANSWER(cl_mem_flags, memory->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, memory->size);
    case CL_MEM_HOST_PTR: return ANSWER(void *, memory->host_pointer);
    case CL_MEM_MAP_COUNT: return ANSWER(cl_uint, memory->map_count);
    case CL_MEM_REFERENCE_COUNT: return ANSWER(cl_uint, memory->object.references);
    case CL_MEM_CONTEXT: return ANSWER(cl_context, memory->object.context);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return ANSWER(cl_mem, memory_root(memory) == memory ? NULL : memory->parent);
    case CL_MEM_OFFSET:
        return ANSWER(size_t, memory->type == CL_MEM_OBJECT_BUFFER ? memory_origin(memory) : 0);
    case CL_MEM_USES_SVM_POINTER:
        return ANSWER(cl_bool, pointer_kind(memory_is_allocation(memory->storage) ? memory->storage : NULL) ==
                                   ALLOCATION_SVM);
    case CL_MEM_PROPERTIES:
        return answer(query, &(cl_mem_properties){0}, memory->has_properties ? sizeof(cl_mem_properties) : 0);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int check_migration(cl_command_queue queue, cl_uint count, const cl_mem *objects)
{
    TRY(queue_check(queue));
    if (count == 0 || !objects) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        TRY(object_check(objects[i], KIND_MEMORY));
        if (objects[i]->object.context != queue->object.context) return CL_INVALID_CONTEXT;
    }
    return CL_SUCCESS;
}

/* "To the host" is the node's host: on the client a copy would be of no use. */
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, cl_uint wait_count, const cl_event *waits,
                                  cl_event *event)
{
    struct events events = {wait_count, waits, event};
    struct migration *migration;
    bool is_known =
        !(flags & ~(cl_ulong)(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED));
    LOCKED;
    TRY(check_migration(queue, count, objects));
    for (cl_uint i = 0; i < count; i++)
        if (objects[i]->storage->keeping != KEPT_ONCE && !memory_is_allocation(objects[i]->storage))
            TRY(allocation_precede_migration(objects[i], queue));
    TRY(COMMAND_OPEN(&migration, &migration_operation, queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, events));
    migration_set(migration, objects, count, flags);
    return command_close_with(&migration->base.command, is_known ? NULL : command_await_acceptance,
                              &(bool){0}, events);
}
