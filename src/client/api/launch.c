/* Launching kernels. One that keeps to all reported limits needs no answer. The driver judges any other, once
 * for each kernel and shape. */
#include "client/program/launch.h"
#include "client/memory/trials.h"

enum { LARGEST_GPU_LOCAL_MEMORY = 256 << 10 };

/* All that the driver's verdict on a launch may depend on. It is a key, and so has no padding. */
struct shape {
    uint64_t kernel, device;
    uint64_t excess_local_memory;
    struct vec3 local;
    uint16_t dimensions, is_uneven, is_empty, passes_address_width;
};

/* A launch as the program asks for it. */
struct request {
    cl_command_queue queue;
    cl_kernel kernel;
    struct variant variant;
    struct work_size size;
    bool doubtful; /* drivers differ on whether to take it */
    struct shape shape;
};

static cl_int check_arguments(const struct request *launch)
{
    cl_kernel kernel = launch->kernel;
    for (uint32_t i = 0; i < kernel->signature->record.parameter_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (!argument->set) return CL_INVALID_KERNEL_ARGS;
        if (!argument->object) continue;
        if (!object_is(argument->object, argument->kind) || argument->object->id != argument->number) {
            log_warning("argument %u of the kernel %s has been released", i, kernel->signature->record.name);
            return CL_INVALID_KERNEL_ARGS;
        }
        if (argument->kind == KIND_MEMORY)
            TRY(trial_of_offset(launch->queue, memory_origin((cl_mem)argument->object)));
    }
    return CL_SUCCESS;
}

static cl_int prepare(struct request *launch, cl_uint dimensions, const size_t *offset, const size_t *global)
{
    TRY(queue_check(launch->queue));
    TRY(object_check(launch->kernel, KIND_KERNEL));
    cl_device_id device = launch->queue->device;
    if (launch->kernel->object.context != launch->queue->object.context) return CL_INVALID_CONTEXT;
    TRY(kernel_await_variant(launch->kernel, device, &launch->variant, CL_INVALID_PROGRAM_EXECUTABLE));
    if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
    struct work_size *size = &launch->size;
    *size = (struct work_size){dimensions, .global = {{1, 1, 1}}};
    for (cl_uint i = 0; i < dimensions; i++) {
        size->global.at[i] = global ? global[i] : 0;
        size->offset.at[i] = offset ? offset[i] : 0;
        if (size->offset.at[i] > SIZE_MAX - size->global.at[i]) return CL_INVALID_GLOBAL_OFFSET;
        launch->shape.is_empty |= size->global.at[i] == 0;
        launch->shape.passes_address_width |=
            device->narrow_addresses && size->offset.at[i] + size->global.at[i] > UINT32_MAX;
    }
    return check_arguments(launch);
}

static cl_int take_local_size(struct request *launch, const size_t *given)
{
    cl_device_id device = launch->queue->device;
    const size_t *required = launch->variant.limits->required_size.at, *global = launch->size.global.at;
    size_t *local = launch->size.local.at, items = 1;
    if (!given && !required[0]) return CL_SUCCESS;
    for (cl_uint i = 0; i < 3; i++) {
        local[i] = i >= launch->size.dimensions ? 1 : given ? given[i] : required[i];
        if (!local[i]) return CL_INVALID_WORK_GROUP_SIZE;
        if (__builtin_mul_overflow(items, local[i], &items)) items = SIZE_MAX;
        launch->doubtful |= local[i] > device->largest_items[i] || (required[0] && local[i] != required[i]);
        launch->shape.is_uneven |= global[i] % local[i] != 0;
    }
    /* Uneven groups depend on how the kernel was built. Without a size, some drivers take the required one
     * and others refuse. */
    launch->doubtful |= launch->shape.is_uneven || !given || items > device->largest_group ||
                        items > launch->variant.limits->group_size;
    if (!given) launch->size.local = (struct vec3){0};
    return CL_SUCCESS;
}

static bool is_about_shape(cl_int status)
{
    return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE ||
           status == CL_INVALID_GLOBAL_WORK_SIZE;
}

static cl_int enqueue_doubtful(struct request *launch, cl_command_type type, struct events events)
{
    struct build *build = launch->variant.target->build;
    struct shape *shape = &launch->shape;
    struct command *command;
    shape->kernel = launch->variant.index;
    shape->device = launch->queue->device->remote_id;
    shape->local = launch->size.local;
    shape->dimensions = (uint16_t)launch->size.dimensions;
    const struct memo *known = memo_find(build->object.memos, BLOB_OF(*shape));
    if (!known) known = build_handlers.find(build, BLOB_OF(*shape));
    if (known) TRY(known->status);
    TRY(launch_open(&command, launch->queue, type, launch->kernel, &launch->variant, &launch->size, events));
    if (known) return command_close(command, false, events);
    bool accepted = false;
    object_hold(build);
    cl_int status = command_close_with(command, command_await_acceptance, &accepted, events);
    if (accepted || is_about_shape(status)) {
        memo_put(&build->object.memos, BLOB_OF(*shape), status, (struct blob){0});
        build_handlers.keep(build, BLOB_OF(*shape), status, (struct blob){0});
    }
    object_drop(build);
    return status;
}

/* Drivers that keep local memory in ordinary memory need not check its size: PoCL aborts. They have more than
 * any GPU, so a program that merely counts on a GPU's unreported room is not refused. */
static bool may_overrun(cl_device_id device, cl_ulong excess_local_memory)
{
    return excess_local_memory > LARGEST_GPU_LOCAL_MEMORY &&
           device_number(device, CL_DEVICE_LOCAL_MEM_TYPE) != CL_LOCAL;
}

static cl_int enqueue_launch(struct request *launch, cl_command_type type, const size_t *local,
                             struct events events)
{
    cl_device_id device = launch->queue->device;
    struct shape *shape = &launch->shape;
    struct command *command;
    if (shape->is_empty && device_at_least(device, 2, 1))
        return enqueue_nothing(launch->queue, type, false, events);
    if (!shape->is_empty) TRY(take_local_size(launch, local));
    cl_ulong local_memory = kernel_local_memory(launch->kernel, &launch->variant);
    if (local_memory > device->local_memory) shape->excess_local_memory = local_memory;
    if (may_overrun(device, shape->excess_local_memory)) return CL_OUT_OF_RESOURCES;
    if (launch->doubtful || shape->is_empty || shape->passes_address_width || shape->excess_local_memory)
        return enqueue_doubtful(launch, type, events);
    TRY(launch_open(&command, launch->queue, type, launch->kernel, &launch->variant, &launch->size, events));
    return command_close(command, false, events);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct request launch = {.queue = queue, .kernel = kernel};
    LOCKED;
    TRY(prepare(&launch, dimensions, offset, global));
    return enqueue_launch(&launch, CL_COMMAND_NDRANGE_KERNEL, local,
                          (struct events){wait_count, waits, event});
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count, const cl_event *waits,
                     cl_event *event)
{
    const size_t one = 1;
    struct request launch = {.queue = queue, .kernel = kernel};
    LOCKED;
    TRY(prepare(&launch, 1, NULL, &one));
    return enqueue_launch(&launch, CL_COMMAND_TASK, &one, (struct events){wait_count, waits, event});
}

cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                            const size_t *offset, const size_t *global, size_t *local)
{
    struct request launch = {.queue = queue, .kernel = kernel};
    LOCKED;
    TRY(prepare(&launch, dimensions, offset, global));
    if (launch.shape.is_empty) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (!local) return CL_INVALID_VALUE;
    struct blob sizes;
    TRY(launch_ask_local_size(queue, kernel, &launch.variant, &launch.size, &sizes));
    for (cl_uint i = 0; i < dimensions; i++) local[i] = u64s_at(sizes, i);
    return CL_SUCCESS;
}
