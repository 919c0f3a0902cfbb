#include "client/program/kernel.h"

static void destroy_kernel(struct object *object)
{
    cl_kernel kernel = (cl_kernel)object;
    for (uint32_t i = 0; kernel->arguments && i < kernel->signature->record.parameter_count; i++)
        bytes_free(&kernel->arguments[i].value);
    free(kernel->arguments);
    free(kernel->infos);
    bytes_free(&kernel->svm_pointers);
    bytes_free(&kernel->usm_pointers);
    kernel->program->kernels_attached--;
    object_drop(kernel->program);
}

static const struct kernel_info *find_info(const struct build *build, const char *name)
{
    for (uint32_t i = 0; i < build->description.kernel_count; i++)
        if (strcmp(build->description.kernels[i].record.name, name) == 0)
            return &build->description.kernels[i];
    return NULL;
}

static cl_int find_infos(cl_kernel kernel, const char *name)
{
    cl_program program = kernel->program;
    bool differs = false;
    for (cl_uint i = 0; i < program->target_count; i++) {
        if (!target_is_executable(&program->targets[i])) continue;
        const struct kernel_info *info = kernel->infos[i] = find_info(program->targets[i].build, name);
        if (!kernel->signature) kernel->signature = info;
        differs |= !info || info->record.parameter_count != kernel->signature->record.parameter_count;
    }
    if (!kernel->signature) return CL_INVALID_KERNEL_NAME;
    if (differs && program->origin != ORIGIN_BUILT_IN) return CL_INVALID_KERNEL_DEFINITION;
    kernel->arguments = calloc(kernel->signature->record.parameter_count + 1, sizeof *kernel->arguments);
    return kernel->arguments ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_int kernel_create(cl_kernel *made, cl_program program, const char *name)
{
    cl_kernel kernel = *made =
        object_new(sizeof *kernel, KIND_KERNEL, program->object.context, destroy_kernel);
    if (!kernel) return CL_OUT_OF_HOST_MEMORY;
    kernel->program = object_hold(program);
    program->kernels_attached++;
    kernel->infos = calloc(program->target_count, sizeof(const struct kernel_info *));
    return object_finish(kernel, kernel->infos ? find_infos(kernel, name) : CL_OUT_OF_HOST_MEMORY);
}

cl_int kernel_clone(cl_kernel *made, cl_kernel source)
{
    TRY(kernel_create(made, source->program, source->signature->record.name));
    cl_kernel clone = *made;
    bytes_put(&clone->svm_pointers, source->svm_pointers.data, source->svm_pointers.size);
    bytes_put(&clone->usm_pointers, source->usm_pointers.data, source->usm_pointers.size);
    clone->reached_kinds = source->reached_kinds;
    bool failed = clone->svm_pointers.failed || clone->usm_pointers.failed;
    for (uint32_t i = 0; i < source->signature->record.parameter_count; i++) {
        struct argument *copy = &clone->arguments[i];
        *copy = source->arguments[i];
        copy->value = (struct bytes){0};
        bytes_put(&copy->value, source->arguments[i].value.data, source->arguments[i].value.size);
        failed |= copy->value.failed;
    }
    return failed ? object_finish(clone, CL_OUT_OF_HOST_MEMORY) : CL_SUCCESS;
}

static const struct target *target_for(cl_kernel kernel, cl_device_id device)
{
    const struct target *target = program_target(kernel->program, device);
    /* A binary for a device serves its parts. */
    while (!target && device && context_unit_of(kernel->object.context, device) && (device = device->parent))
        target = program_target(kernel->program, device);
    return target;
}

bool kernel_variant(cl_kernel kernel, cl_device_id device, struct variant *variant)
{
    const struct target *target = target_for(kernel, device);
    const struct kernel_info *info = target ? kernel->infos[target - kernel->program->targets] : NULL;
    if (info)
        *variant = (struct variant){target, info, &info->limits[target->slot],
                                    id_on(target->build, target->build->unit),
                                    (uint32_t)(info - target->build->description.kernels)};
    return info != NULL;
}

cl_int kernel_await_variant(cl_kernel kernel, cl_device_id device, struct variant *variant, cl_int otherwise)
{
    if (kernel_variant(kernel, device, variant)) return CL_SUCCESS;
    const struct target *target = target_for(kernel, device);
    if (!target) return otherwise;
    program_catch_up(kernel->program);
    if (target->postponed) return NODE_LOST;
    const struct wire_kernel *wanted = &kernel->signature->record;
    const struct kernel_info *info =
        target_is_executable(target) ? find_info(target->build, wanted->name) : NULL;
    if (info && info->record.parameter_count == wanted->parameter_count)
        kernel->infos[target - kernel->program->targets] = info;
    return kernel_variant(kernel, device, variant) ? CL_SUCCESS : otherwise;
}

cl_ulong kernel_local_memory(cl_kernel kernel, const struct variant *variant)
{
    cl_ulong total = variant->limits->local_memory;
    for (uint32_t i = 0; i < kernel->signature->record.parameter_count; i++)
        if (kernel->arguments[i].form == FORM_LOCAL &&
            __builtin_add_overflow(total, kernel->arguments[i].number, &total))
            return CL_ULONG_MAX;
    return total;
}
