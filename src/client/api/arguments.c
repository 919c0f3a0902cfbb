/* Setting a kernel's arguments. They stay here until a launch takes a copy of them all. */
#include "client/api/platform.h"
#include "client/api/svm.h"
#include "client/program/kernel.h"

#include <CL/cl_wwu_collective.h>

static cl_int find_argument(cl_kernel kernel, cl_uint index, struct argument **argument)
{
    TRY(object_check(kernel, KIND_KERNEL));
    if (index >= kernel->signature->record.parameter_count) return CL_INVALID_ARG_INDEX;
    *argument = &kernel->arguments[index];
    return CL_SUCCESS;
}

static cl_int set(struct argument *argument, enum argument_form form, uint64_t number, struct object *object)
{
    *argument = (struct argument){true,
                                  form,
                                  number,
                                  object,
                                  object ? object->kind : KIND_INTERNAL,
                                  argument->value,
                                  0,
                                  argument->only_read};
    argument->value.size = 0;
    return CL_SUCCESS;
}

/* The usual sizes have been tried when the program was built. The driver is asked once about any other. */
static cl_int check_size(cl_kernel kernel, cl_uint index, size_t size)
{
    uint32_t accepted = kernel->signature->parameters[index].accepted_sizes;
    if (size == 0) return CL_INVALID_ARG_SIZE;
    if (!(size & (size - 1)) && accepted & size) return CL_SUCCESS;
    struct variant variant;
    struct blob unused;
    cl_int status = NODE_LOST;
    for (cl_uint i = 0; status == NODE_LOST && i < kernel->program->target_count; i++)
        if (kernel_variant(kernel, kernel->program->targets[i].device, &variant))
            status = build_ask_once(variant.target->build,
                                    REQUEST(ask_argument, variant.program_id, variant.index, index, size),
                                    &unused);
    return status;
}

static cl_int set_value(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    struct argument *argument = &kernel->arguments[index];
    if (!value) return CL_INVALID_ARG_VALUE;
    if (!argument->set || size != argument->value.size) TRY(check_size(kernel, index, size));
    set(argument, FORM_VALUE, 0, NULL);
    bytes_put(&argument->value, value, size);
    if (!argument->value.failed) return CL_SUCCESS;
    bytes_free(&argument->value);
    argument->set = false;
    return CL_OUT_OF_HOST_MEMORY;
}

static cl_int check_memory(const struct wire_parameter *parameter, cl_mem memory)
{
    TRY(object_check(memory, KIND_MEMORY));
    bool is_buffer = memory->type == CL_MEM_OBJECT_BUFFER;
    if (is_buffer != (parameter->kind == PARAMETER_BUFFER)) return CL_INVALID_MEM_OBJECT;
    if (parameter->info_status || is_buffer) return CL_SUCCESS;
    return memory_is_image(memory) == (parameter->kind == PARAMETER_IMAGE) ? CL_SUCCESS
                                                                           : CL_INVALID_MEM_OBJECT;
}

/* Not every driver minds an image whose flags contradict the parameter's qualifier, so it is asked once. */
static cl_int check_image_access(cl_kernel kernel, cl_uint index, cl_mem image)
{
    const struct wire_parameter *parameter = &kernel->signature->parameters[index];
    const struct target *target = program_executable(kernel->program);
    struct variant variant;
    cl_mem_flags barring = parameter->access == CL_KERNEL_ARG_ACCESS_READ_ONLY    ? CL_MEM_WRITE_ONLY
                           : parameter->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ? CL_MEM_READ_ONLY
                                                                                  : 0;
    if (!(image->flags & barring) || !kernel_variant(kernel, target->device, &variant)) return CL_SUCCESS;
    struct build *build = target->build;
    const uint64_t key[] = {variant.index, index, barring};
    const struct memo *known = memo_find(build->object.memos, BLOB_OF(key));
    if (known) return known->status;
    TRY(build_await(build));
    if (!memory_place(image, build->unit)) return CL_OUT_OF_HOST_MEMORY;
    cl_int status = node_ask(
        build->unit->node,
        REQUEST(ask_argument, variant.program_id, variant.index, index, .image = id_on(image, build->unit)),
        NULL);
    if (status == CL_SUCCESS || status == CL_INVALID_ARG_VALUE)
        memo_put(&build->object.memos, BLOB_OF(key), status, (struct blob){0});
    return status;
}

static cl_int check_handle(const struct wire_parameter *parameter, void *handle)
{
    if (parameter->kind == PARAMETER_SAMPLER) return object_check(handle, KIND_SAMPLER);
    if (parameter->kind != PARAMETER_QUEUE) return check_memory(parameter, handle);
    bool on_device = object_is(handle, KIND_QUEUE) && ((cl_command_queue)handle)->flags & CL_QUEUE_ON_DEVICE;
    return on_device ? CL_SUCCESS : CL_INVALID_DEVICE_QUEUE;
}

static cl_int bad_handle(const struct wire_parameter *parameter)
{
    if (parameter->kind == PARAMETER_SAMPLER) return CL_INVALID_SAMPLER;
    return parameter->kind == PARAMETER_QUEUE ? CL_INVALID_DEVICE_QUEUE : CL_INVALID_MEM_OBJECT;
}

static bool is_stand_in(const void *pointer)
{
    return (uintptr_t)pointer == CL_KERNEL_ARG_1 || (uintptr_t)pointer == CL_KERNEL_ARG_2;
}

static cl_int set_stand_in(struct argument *argument, const void *stand_in)
{
    argument->set = false;
    argument->stand_in = (unsigned)(uintptr_t)stand_in;
    return CL_SUCCESS;
}

static cl_int set_handle(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    const struct wire_parameter *parameter = &kernel->signature->parameters[index];
    struct object *object = NULL;
    if (!value && parameter->kind == PARAMETER_SAMPLER) return CL_INVALID_SAMPLER;
    if (!value && parameter->kind != PARAMETER_BUFFER) return CL_INVALID_ARG_VALUE;
    if (size != sizeof(cl_mem)) return CL_INVALID_ARG_SIZE;
    if (is_stand_in(value))
        object = (struct object *)value; /* dOpenCL left open which of the two it is */
    else if (value)
        memcpy(&object, value, size);
    if (is_stand_in(object) && parameter->kind == PARAMETER_BUFFER)
        return set_stand_in(&kernel->arguments[index], object);
    if (!object && parameter->kind == PARAMETER_BUFFER)
        return set(&kernel->arguments[index], FORM_OBJECT, 0, NULL);
    if (!object) return bad_handle(parameter);
    TRY(check_handle(parameter, object));
    if (object->context != kernel->object.context) return bad_handle(parameter);
    if (parameter->kind == PARAMETER_IMAGE) TRY(check_image_access(kernel, index, (cl_mem)object));
    return set(&kernel->arguments[index], FORM_OBJECT, object->id, object);
}

/* Without argument info, only buffers and local memory are told from values. No number is likely to equal the
 * handle of a live object of another kind. */
static struct object *unforeseen_handle(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    struct object *object;
    if (!kernel->signature->parameters[index].info_status || !value || is_stand_in(value) ||
        size != sizeof object)
        return NULL;
    memcpy(&object, value, size);
    bool is_handle =
        object_is(object, KIND_SAMPLER) ||
        (object_is(object, KIND_MEMORY) && ((cl_mem)object)->type != CL_MEM_OBJECT_BUFFER) ||
        (object_is(object, KIND_QUEUE) && ((cl_command_queue)object)->flags & CL_QUEUE_ON_DEVICE);
    return is_handle ? object : NULL;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    struct argument *argument;
    LOCKED;
    TRY(find_argument(kernel, index, &argument));
    struct object *handle = unforeseen_handle(kernel, index, size, value);
    if (handle)
        return handle->context == kernel->object.context ? set(argument, FORM_OBJECT, handle->id, handle)
                                                         : CL_INVALID_ARG_VALUE;
    switch (kernel->signature->parameters[index].kind) {
    case PARAMETER_VALUE: return set_value(kernel, index, size, value);
    case PARAMETER_LOCAL:
        return value  ? CL_INVALID_ARG_VALUE
               : size ? set(argument, FORM_LOCAL, size, NULL)
                      : CL_INVALID_ARG_SIZE;
    default: return set_handle(kernel, index, size, value);
    }
}

/* ---- Pointers ---- */

static cl_int set_pointer(cl_kernel kernel, cl_uint index, const void *address, enum allocation_kind needed)
{
    struct argument *argument;
    TRY(object_check(kernel, KIND_KERNEL));
    TRY(svm_check_kind(kernel->object.context, needed));
    TRY(find_argument(kernel, index, &argument));
    const enum allocation_kind kind = pointer_kind(pointer_find_loosely(kernel->object.context, address));
    /* USM allows any value, which the kernel must then leave alone. */
    if (kernel->signature->parameters[index].kind != PARAMETER_BUFFER ||
        (address && !kind && needed == ALLOCATION_SVM))
        return CL_INVALID_ARG_VALUE;
    return set(argument,
               !address                 ? FORM_OBJECT
               : kind == ALLOCATION_SVM ? FORM_SVM
                                        : FORM_USM,
               (uintptr_t)address, NULL);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *address)
{
    LOCKED;
    return set_pointer(kernel, index, address, ALLOCATION_SVM);
}

cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *address)
{
    LOCKED;
    return set_pointer(kernel, index, address, ALLOCATION_DEVICE);
}

static cl_int set_pointers(cl_kernel kernel, enum allocation_kind kind, struct bytes *pointers,
                           struct blob value)
{
    TRY(svm_check_kind(kernel->object.context, kind));
    if ((!value.data && (value.size || kind == ALLOCATION_SVM)) || value.size % sizeof(void *))
        return CL_INVALID_VALUE;
    bytes_clear(pointers);
    bytes_put(pointers, value.data, value.size);
    return pointers->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static cl_int take_switch(struct blob value, cl_bool *is_on)
{
    if (!value.data || value.size != sizeof *is_on) return CL_INVALID_VALUE;
    memcpy(is_on, value.data, sizeof *is_on);
    return CL_SUCCESS;
}

/* DPC++ sets these for every kernel of a platform that lists USM, whatever its context's devices have. */
static cl_int set_reach(cl_kernel kernel, enum allocation_kind kind, struct blob value)
{
    cl_bool is_on;
    if (svm_check_kind(kernel->object.context, kind))
        return platform_has_usm(kernel->object.context->devices[0]->platform) ? take_switch(value, &is_on)
                                                                              : CL_INVALID_OPERATION;
    TRY(take_switch(value, &is_on));
    kernel->reached_kinds = is_on ? kernel->reached_kinds | kind : kernel->reached_kinds & ~(unsigned)kind;
    return CL_SUCCESS;
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value)
{
    const struct blob given = {value, size};
    cl_bool is_on;
    LOCKED;
    TRY(object_check(kernel, KIND_KERNEL));
    switch (name) {
    case CL_KERNEL_EXEC_INFO_SVM_PTRS:
        return set_pointers(kernel, ALLOCATION_SVM, &kernel->svm_pointers, given);
    case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL:
        return set_pointers(kernel, ALLOCATION_DEVICE, &kernel->usm_pointers, given);
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL: return set_reach(kernel, ALLOCATION_HOST, given);
    case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL: return set_reach(kernel, ALLOCATION_DEVICE, given);
    case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: return set_reach(kernel, ALLOCATION_SHARED, given);
    case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
        TRY(svm_check_kind(kernel->object.context, ALLOCATION_SVM));
        TRY(take_switch(given, &is_on));
        return is_on ? CL_INVALID_OPERATION : CL_SUCCESS;
    default: TRY(svm_check_kind(kernel->object.context, ALLOCATION_SVM)); return CL_INVALID_VALUE;
    }
}
