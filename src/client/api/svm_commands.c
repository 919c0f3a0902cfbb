/* The commands on SVM. */
#include "client/api/map.h"
#include "client/api/pointer_commands.h"
#include "client/api/svm.h"
#include "client/memory/unmap.h"

static cl_int check_queue(cl_command_queue queue)
{
    TRY(queue_check(queue));
    return pointer_kind_suits(ALLOCATION_SVM, queue->device) ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_int mappable_place(struct place *place, cl_command_queue queue, const void *address, size_t size)
{
    TRY(check_queue(queue));
    TRY(pointer_place(place, queue->object.context, address, size));
    return place->memory && pointer_kind(place->memory) != ALLOCATION_DEVICE ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *target, const void *source,
                          size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    return enqueue_pointer_copy(queue, CL_COMMAND_SVM_MEMCPY, target, source, size, blocking,
                                (struct events){wait_count, waits, event});
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *address, const void *pattern, size_t pattern_size,
                           size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    return enqueue_pointer_fill(queue, CL_COMMAND_SVM_MEMFILL, address, size,
                                (struct blob){pattern, pattern_size},
                                (struct events){wait_count, waits, event});
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *address,
                       size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct place place;
    LOCKED;
    TRY(mappable_place(&place, queue, address, size));
    return enqueue_map(&address, queue, CL_COMMAND_SVM_MAP, &place, flags, blocking,
                       (struct events){wait_count, waits, event});
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *address, cl_uint wait_count, const cl_event *waits,
                         cl_event *event)
{
    struct place place;
    LOCKED;
    TRY(mappable_place(&place, queue, address, 0));
    return unmap_enqueue(queue, CL_COMMAND_SVM_UNMAP, place.memory, address,
                         (struct events){wait_count, waits, event});
}

/* Only a hint: SVM comes to a device when a command needs it. */
cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **addresses,
                              const size_t *sizes, cl_mem_migration_flags flags, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    if (!count || !addresses ||
        flags & ~(cl_ulong)(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++)
        if (!pointer_is_within(pointer_find(queue->object.context, addresses[i]), addresses[i],
                               sizes ? sizes[i] : 0))
            return CL_INVALID_VALUE;
    return enqueue_nothing(queue, CL_COMMAND_SVM_MIGRATE_MEM, false,
                           (struct events){wait_count, waits, event});
}

/* ---- Freeing in a queue's order ---- */

typedef void(CL_CALLBACK *free_function)(cl_command_queue, cl_uint, void *[], void *);

struct freeing {
    struct job job;
    cl_command_queue queue;
    free_function function;
    void *data;
    cl_event freed; /* ends when the function has returned */
    cl_uint count;
    void *addresses[];
};

static void end_freeing(struct freeing *freeing)
{
    object_drop(freeing->freed);
    object_drop(freeing->queue);
    free(freeing);
}

static void call_free_function(struct job *job)
{
    struct freeing *freeing = (struct freeing *)job;
    freeing->function(freeing->queue, freeing->count, freeing->addresses, freeing->data);
    LOCKED;
    commands_signal(freeing->freed, CL_COMPLETE);
    end_freeing(freeing);
}

struct turn {
    struct command command;
    struct freeing *freeing;
};

static cl_int free_in_turn(struct command *command, cl_int status)
{
    struct freeing *freeing = ((struct turn *)command)->freeing;
    if (status == CL_COMPLETE && freeing->function) {
        client_call_back(&freeing->job);
        return status;
    }
    for (cl_uint i = 0; status == CL_COMPLETE && i < freeing->count; i++)
        svm_free(freeing->queue->object.context, freeing->addresses[i]);
    event_set_status(freeing->freed, CL_COMPLETE);
    end_freeing(freeing);
    return status;
}

static const struct operation turn_operation = {"marker", .encode = marker_encode, .end = free_in_turn};

/* Two commands: the first finds the turn, and the second, the program's, ends once its function has run. */
static cl_int enqueue_freeing(struct freeing *freeing, struct events events)
{
    struct turn *turn;
    struct command *command;
    cl_command_queue queue = freeing->queue;
    cl_event freed = freeing->freed;
    cl_int status = freed ? COMMAND_OPEN(&turn, &turn_operation, queue, CL_COMMAND_SVM_FREE, events)
                          : CL_OUT_OF_HOST_MEMORY;
    if (status) {
        object_drop(freed);
        object_drop(queue);
        free(freeing);
        return status;
    }
    turn->command.flags |= COMMAND_AWAITED;
    turn->freeing = freeing;
    command_launch(&turn->command);
    status = COMMAND_OPEN(&command, &marker_operation, queue, CL_COMMAND_SVM_FREE, events);
    if (status) {
        commands_advance();
        return status;
    }
    dependency_add(command, freed, ON_SUCCESS);
    return command_close(command, false, events);
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void *addresses[], free_function function,
                        void *data, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    TRY(check_queue(queue));
    if (!count != !addresses) return CL_INVALID_VALUE;
    struct freeing *freeing = malloc(sizeof *freeing + count * sizeof(void *));
    if (!freeing) return CL_OUT_OF_HOST_MEMORY;
    *freeing = (struct freeing){{.run = call_free_function},
                                object_hold(queue),
                                function,
                                data,
                                event_new(queue->object.context, NULL, CL_COMMAND_USER),
                                count};
    if (count) memcpy(freeing->addresses, addresses, count * sizeof(void *));
    return enqueue_freeing(freeing, (struct events){wait_count, waits, event});
}
