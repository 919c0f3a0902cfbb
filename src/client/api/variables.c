#include "client/api/variables.h"

#include "client/api/pointer_commands.h"
#include "client/memory/coherence.h"
#include "client/memory/pointers.h"
#include "client/program/program.h"

enum { COMMAND_READ_VARIABLE = 0x418E, COMMAND_WRITE_VARIABLE = 0x418F };

struct variable_range {
    cl_program program;
    const char *name;
    size_t offset, size;
};

struct variable_copy {
    struct memory_command base;
    struct build *build;
    cl_device_id device; /* that the build is for */
    size_t offset;
    bool reads;
    struct place other; /* its `memory` is NULL unless that is a device allocation */
    char name[];
};

/* ---- The operation ---- */

static cl_int prepare_copy(struct command *command)
{
    struct variable_copy *copy = (struct variable_copy *)command;
    cl_event pending = NULL;
    if (!build_is_ready(copy->build)) TRY(build_place(copy->build, &pending));
    if (!pending) return coherence_plan(command);
    command_defer(command, pending);
    dependency_add(command, pending, ON_SUCCESS);
    return CL_SUCCESS;
}

static void encode_copy(const struct command *command, struct bytes *out)
{
    const struct variable_copy *copy = (const struct variable_copy *)command;
    const struct unit *unit = command->queue->unit;
    const struct place *other = &copy->other;
    if (other->memory)
        WIRE_PUT(out, copy, other->extent);
    else if (copy->reads)
        WIRE_PUT(out, read, other->extent);
    else
        WIRE_PUT(out, write, other->extent);
    if (other->memory && !copy->reads) place_put(other, unit, out);
    WIRE_PUT(out, variable, id_on(copy->build, unit), copy->device->remote_id, copy->name, copy->offset);
    if (other->memory && copy->reads) place_put(other, unit, out);
}

static cl_int end_copy(struct command *command, cl_int status)
{
    object_drop(((struct variable_copy *)command)->build);
    return coherence_settle(command, status);
}

static void set_other_end(struct variable_copy *copy, const struct place *place, const void *address)
{
    struct payload *payload = &copy->base.command.payload;
    copy->other = *place;
    if (pointer_kind(place->memory) == ALLOCATION_DEVICE) {
        access_place(&copy->base, place, copy->reads ? WRITES : READS);
        return;
    }
    if (place->memory) access_range(&copy->base, place->memory, 0, (struct range){0});
    copy->other.memory = NULL;
    payload->direction = copy->reads ? TO_HOST : FROM_HOST;
    payload->host = region_linear(address, place->extent.at[0]);
    if (copy->reads) payload_expect(payload);
}

/* ---- The calls ---- */

/* A sub-device runs what was built for a device that it is part of. */
static const struct target *executable_for(cl_program program, cl_device_id device)
{
    for (; device; device = device->parent) {
        const struct target *target = program_target(program, device);
        if (target && target_is_executable(target)) return target;
    }
    return NULL;
}

static cl_int enqueue_variable_copy(cl_command_queue queue, cl_command_type type, struct variable_range range,
                                    const void *address, bool blocking, struct events events)
{
    static const struct operation operation = {"variable", prepare_copy, encode_copy, end_copy};
    TRY(queue_check(queue));
    if (!pointer_kind_suits(ALLOCATION_DEVICE, queue->device)) return CL_INVALID_OPERATION;
    if (!object_is(range.program, KIND_PROGRAM)) return CL_INVALID_PROGRAM;
    if (range.program->object.context != queue->object.context) return CL_INVALID_CONTEXT;
    const struct target *target = executable_for(range.program, queue->device);
    if (!target) return CL_INVALID_PROGRAM_EXECUTABLE;
    if (!range.name) return CL_INVALID_VALUE;
    struct place place;
    TRY(pointer_place(&place, queue->object.context, address, range.size));
    if (range.size == 0) return enqueue_nothing(queue, type, blocking, events);

    struct variable_copy *copy;
    const size_t name_size = strlen(range.name) + 1;
    TRY(command_open(&copy, &operation, sizeof *copy + name_size, queue, type, events));
    copy->build = target->build;
    object_hold(copy->build);
    copy->device = target->device;
    copy->offset = range.offset;
    copy->reads = type == COMMAND_READ_VARIABLE;
    memcpy(copy->name, range.name, name_size);
    copy->base.command.admission.arguments = name_size;
    set_other_end(copy, &place, address);
    return command_close(&copy->base.command, blocking, events);
}

cl_int clEnqueueReadGlobalVariableINTEL(cl_command_queue queue, cl_program program, const char *name,
                                        cl_bool blocking, size_t size, size_t offset, void *address,
                                        cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    return enqueue_variable_copy(queue, COMMAND_READ_VARIABLE,
                                 (struct variable_range){program, name, offset, size}, address, blocking,
                                 (struct events){wait_count, waits, event});
}

cl_int clEnqueueWriteGlobalVariableINTEL(cl_command_queue queue, cl_program program, const char *name,
                                         cl_bool blocking, size_t size, size_t offset, const void *address,
                                         cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    LOCKED;
    return enqueue_variable_copy(queue, COMMAND_WRITE_VARIABLE,
                                 (struct variable_range){program, name, offset, size}, address, blocking,
                                 (struct events){wait_count, waits, event});
}
