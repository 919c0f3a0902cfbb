#include "client/program/launch.h"

#include "client/program/reach.h"
#include "client/program/read_only.h"
#include "client/program/sampler.h"

struct launch_argument {
    enum argument_form form;
    uint64_t number;
    struct object *object;
    struct blob value;
};

struct launch {
    struct memory_command base;
    /* Holding the build, not the kernel, lets the program be built again as soon as its kernels are released.
     */
    struct build *build;
    uint32_t kernel, argument_count;
    struct work_size size;
    struct blob svm_pointers;
    struct wire_reach usm;
    struct reach reach;
    struct launch_argument arguments[]; /* followed by the bytes of all blobs */
};

/* ---- The data ---- */

static size_t size_for(cl_kernel kernel)
{
    size_t size = sizeof(struct launch) + kernel->svm_pointers.size + kernel->usm_pointers.size;
    for (uint32_t i = 0; i < kernel->signature->record.parameter_count; i++)
        size += sizeof(struct launch_argument) + kernel->arguments[i].value.size;
    return size;
}

static struct blob copy_to(uint8_t **room, const struct bytes *value)
{
    struct blob copy = {*room, value->size};
    if (value->size) memcpy(*room, value->data, value->size);
    *room += value->size;
    return copy;
}

static void fill_in(struct launch *launch, cl_kernel kernel, const struct variant *variant,
                    const struct work_size *size)
{
    launch->build = variant->target->build;
    launch->kernel = variant->index;
    launch->size = *size;
    launch->argument_count = kernel->signature->record.parameter_count;
    uint8_t *room = (uint8_t *)&launch->arguments[launch->argument_count];
    launch->svm_pointers = copy_to(&room, &kernel->svm_pointers);
    launch->usm = (struct wire_reach){kernel->reached_kinds, copy_to(&room, &kernel->usm_pointers)};
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        launch->arguments[i] = (struct launch_argument){argument->form, argument->number, argument->object,
                                                        copy_to(&room, &argument->value)};
    }
}

/* A driver that works in place knows nothing of our allocations, and needs no word of them. */
static void put(const struct launch *launch, const struct unit *unit, struct bytes *out)
{
    const bool has_usm = launch->usm.kinds || launch->usm.pointers.size;
    const bool tells = (has_usm || launch->svm_pointers.size) && !driver_works_in_place(unit->driver);
    const struct work_size *size = &launch->size;
    WIRE_PUT(out, launch, id_on(launch->build, unit), launch->kernel, size->dimensions, size->offset,
             size->global, size->local, tells ? launch->svm_pointers : (struct blob){0});
    if (tells && has_usm) wire_put_reach(out, &launch->usm);
    for (const struct launch_argument *each = launch->arguments;
         each < launch->arguments + launch->argument_count; each++)
        WIRE_PUT(out, argument, each->form, each->object ? id_on(each->object, unit) : each->number,
                 each->value);
}

/* Memory objects are coherence's business. */
static void place_other_arguments(const struct launch *launch, struct unit *unit)
{
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        struct object *object = launch->arguments[i].object;
        if (object && object->kind == KIND_SAMPLER) sampler_place((cl_sampler)object, unit);
        if (object && object->kind == KIND_QUEUE && ((cl_command_queue)object)->unit == unit)
            queue_place((cl_command_queue)object);
    }
}

/* ---- The operation ---- */

static cl_int prepare_launch(struct command *command)
{
    struct launch *launch = (struct launch *)command;
    cl_event pending = NULL;
    if (!build_is_ready(launch->build)) TRY(build_place(launch->build, &pending));
    if (pending) {
        command_defer(command, pending);
        dependency_add(command, pending, ON_SUCCESS);
        return CL_SUCCESS;
    }
    place_other_arguments(launch, command->queue->unit);
    command->queue->unit->commands.launches++;
    reach_prepare(&launch->reach, &launch->base);
    return coherence_plan(command);
}

static void encode_launch(const struct command *command, struct bytes *out)
{
    put((const struct launch *)command, command->queue->unit, out);
}

static cl_int end_launch(struct command *command, cl_int status)
{
    struct launch *launch = (struct launch *)command;
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        struct object *object = launch->arguments[i].object;
        if (object && object->kind != KIND_MEMORY) object_drop(object);
    }
    object_drop(launch->build);
    reach_end(&launch->reach, &launch->base);
    return coherence_settle(command, status);
}

static bool is_only_read(const struct wire_parameter *parameter, struct build *build)
{
    if (!parameter->read_only || parameter->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ||
        parameter->access == CL_KERNEL_ARG_ACCESS_READ_WRITE)
        return false;
    return parameter->kind != PARAMETER_BUFFER || parameter->address == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
           parameter_is_only_read(build, parameter);
}

/* With one unit, counting every use as a write costs nothing. */
static unsigned mode_of(const struct argument *argument, const struct wire_parameter *parameter,
                        struct build *build)
{
    if (memory_is_tracked((cl_mem)argument->object))
        return is_only_read(parameter, build) ? READS : READS | WRITES;
    if (build->object.context->unit_count == 1) return READS | WRITES;
    if (parameter->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ||
        parameter->access == CL_KERNEL_ARG_ACCESS_READ_WRITE)
        return READS | WRITES;
    if (argument->only_read || ((cl_mem)argument->object)->flags & CL_MEM_READ_ONLY) return READS;
    if (!parameter->read_only) return READS | WRITES;
    return is_only_read(parameter, build) ? READS : READS | MAY_WRITE;
}

/* The proof takes a look at the source, which only an escort and tracking gain by where there is one unit. */
static void access_argument(struct launch *launch, const struct argument *argument,
                            const struct wire_parameter *parameter)
{
    cl_mem memory = (cl_mem)argument->object;
    size_t count;
    access_range(&launch->base, memory, mode_of(argument, parameter, launch->build),
                 memory_is_image(memory->storage) ? memory_range(memory->storage) : memory_range(memory));
    struct access *accesses = accesses_of(&launch->base, &count);
    if (!launch->base.accesses.failed)
        accesses[count - 1].may_change = !(launch->build->unit->node->escort || memory_is_tracked(memory)) ||
                                         !is_only_read(parameter, launch->build);
}

cl_int launch_open(struct command **opened, cl_command_queue queue, cl_command_type type, cl_kernel kernel,
                   const struct variant *variant, const struct work_size *size, struct events events)
{
    static const struct operation operation = {"launch", prepare_launch, encode_launch, end_launch};
    struct launch *launch;
    size_t bytes = size_for(kernel);
    TRY(command_open(&launch, &operation, bytes, queue, type, events));
    fill_in(launch, kernel, variant, size);
    object_hold(launch->build);
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (argument->object && argument->kind == KIND_MEMORY)
            access_argument(launch, argument, &variant->info->parameters[i]);
        else
            object_hold(argument->object);
    }
    reach_open(&launch->reach, &launch->base, kernel, variant->info);
    *opened = &launch->base.command;
    (*opened)->kernel_name = variant->info->record.name;
    (*opened)->admission.arguments = bytes - sizeof *launch;
    return CL_SUCCESS;
}

/* ---- The query ---- */

cl_int launch_ask_local_size(cl_command_queue queue, cl_kernel kernel, const struct variant *variant,
                             const struct work_size *size, struct blob *local)
{
    struct unit *unit = queue->unit;
    TRY(build_await(variant->target->build));
    struct launch *launch = malloc(size_for(kernel));
    if (!launch) return CL_OUT_OF_HOST_MEMORY;
    fill_in(launch, kernel, variant, size);
    queue_place(queue);
    place_other_arguments(launch, unit);
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        struct object *object = launch->arguments[i].object;
        if (object && object->kind == KIND_MEMORY) memory_place((cl_mem)object, unit);
    }
    struct bytes *request = REQUEST(ask_local_size, id_on(queue, unit));
    put(launch, unit, request);
    free(launch);
    return node_ask_once(unit->node, request, &kernel->object.memos, local);
}
