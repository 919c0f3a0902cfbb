#include "server/worker/commands/launch.h"

#include "server/worker/objects/devices.h"
#include "server/worker/objects/info.h"

/* ---- Borrowing a kernel ---- */

static cl_int use_twin(cl_kernel original, kernel_user use, void *data)
{
    cl_program program;
    struct bytes name = {0};
    struct kernel twin = {0};
    TRY(clGetKernelInfo(original, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL));
    cl_int status = GET_INFO(&name, clGetKernelInfo, original, CL_KERNEL_FUNCTION_NAME);
    if (!status) twin.handle = clCreateKernel(program, bytes_text(&name), &status);
    bytes_free(&name);
    TRY(status);
    status = use(&twin, data);
    clReleaseKernel(twin.handle);
    return status;
}

cl_int launch_borrow_kernel(struct kernel *kernel, kernel_user use, void *data)
{
    if (kernel->borrowed) return DRIVER_ALLOCATING(use_twin(kernel->handle, use, data));
    kernel->borrowed = true;
    cl_int status = DRIVER_ALLOCATING(use(kernel, data));
    kernel->borrowed = false;
    return status;
}

/* ---- Arguments ---- */

enum { USUAL_ARGUMENTS = 32 };

struct argument {
    struct wire_argument asked;
    void *handle; /* of an object */
};

/* All that is needed once the role has been laid down. */
struct call {
    struct argument *arguments, *usual; /* the second is on the stack */
    size_t count, room;
    const struct device *device;
    struct blob svm_pointers;
    struct wire_reach reach;
    kernel_user use;
    void *data;
};

static cl_int make_room(struct call *call)
{
    if (call->count < call->room) return CL_SUCCESS;
    struct argument *more = malloc(2 * call->room * sizeof *more);
    if (!more) return CL_OUT_OF_HOST_MEMORY;
    memcpy(more, call->arguments, call->count * sizeof *more);
    if (call->arguments != call->usual) free(call->arguments);
    call->arguments = more;
    call->room *= 2;
    return CL_SUCCESS;
}

static cl_int decode_arguments(struct call *call, struct cursor *in)
{
    cl_int status = CL_SUCCESS;
    for (struct wire_argument asked; wire_get_argument(in, &asked);) {
        const struct object *object = NULL;
        if (asked.form == FORM_OBJECT && asked.number)
            object = object_find(asked.number, KIND_MEMORY | KIND_SAMPLER | KIND_QUEUE, &status);
        TRY(status);
        TRY(make_room(call));
        call->arguments[call->count++] = (struct argument){asked, object ? object->handle : NULL};
    }
    return CL_SUCCESS;
}

static cl_int set_value(cl_kernel kernel, cl_uint index, struct blob value)
{
    _Alignas(128) uint8_t aligned[128]; /* a driver may load a scalar or a vector as what it is */
    if (value.size == 0 || value.size > sizeof aligned)
        return clSetKernelArg(kernel, index, value.size, value.data);
    return clSetKernelArg(kernel, index, value.size, memcpy(aligned, value.data, value.size));
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, const struct argument *argument,
                           const struct device *device)
{
    const struct wire_argument *asked = &argument->asked;
    switch (asked->form) {
    case FORM_VALUE: return set_value(kernel, index, asked->value);
    case FORM_LOCAL: return clSetKernelArg(kernel, index, asked->number, NULL);
    case FORM_OBJECT:
        return clSetKernelArg(kernel, index, sizeof argument->handle,
                              asked->number ? &argument->handle : NULL);
    case FORM_SVM:
        return device_at_least(device, 2, 0)
                   ? clSetKernelArgSVMPointer(kernel, index, (void *)(uintptr_t)asked->number)
                   : CL_INVALID_OPERATION;
    case FORM_USM:
        return device->usm.free ? device->usm.set_argument(kernel, index, (void *)(uintptr_t)asked->number)
                                : CL_INVALID_OPERATION;
    default: return CL_INVALID_ARG_VALUE;
    }
}

static cl_int set_pointers(cl_kernel kernel, cl_kernel_exec_info name, struct blob pointers, bool *has_any)
{
    if (!pointers.size && !*has_any) return CL_SUCCESS;
    void *aligned = blob_copy(pointers);
    if (!aligned) return CL_OUT_OF_HOST_MEMORY;
    cl_int status = clSetKernelExecInfo(kernel, name, pointers.size, aligned);
    free(aligned);
    *has_any = pointers.size > 0;
    return pointers.size ? status : CL_SUCCESS; /* not every driver lets the list be emptied */
}

/* A shared allocation may be one of the host's here. */
static cl_int set_reach(struct kernel *kernel, const struct wire_reach *reach)
{
    static const struct {
        cl_kernel_exec_info name;
        unsigned kinds;
    } switches[] = {{CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, ALLOCATION_DEVICE},
                    {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, ALLOCATION_HOST | ALLOCATION_SHARED},
                    {CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, ALLOCATION_SHARED}};
    for (size_t i = 0; kernel->reach != reach->kinds && i < COUNT(switches); i++) {
        const cl_bool is_on = (reach->kinds & switches[i].kinds) != 0;
        TRY(clSetKernelExecInfo(kernel->handle, switches[i].name, sizeof is_on, &is_on));
    }
    kernel->reach = reach->kinds;
    return set_pointers(kernel->handle, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, reach->pointers,
                        &kernel->has_usm_pointers);
}

static cl_int set_and_use(struct kernel *kernel, void *data)
{
    const struct call *call = data;
    for (cl_uint i = 0; i < call->count; i++)
        TRY(set_argument(kernel->handle, i, &call->arguments[i], call->device));
    if (device_at_least(call->device, 2, 0))
        TRY(set_pointers(kernel->handle, CL_KERNEL_EXEC_INFO_SVM_PTRS, call->svm_pointers,
                         &kernel->has_svm_pointers));
    if (call->device->usm.free) TRY(set_reach(kernel, &call->reach));
    return call->use(kernel, call->data);
}

cl_int launch_with_arguments(const struct wire_launch *launch, struct cursor *arguments,
                             const struct device *device, kernel_user use, void *data)
{
    cl_int status = CL_INVALID_WORK_DIMENSION;
    struct kernel *kernel = kernel_find(launch->program, launch->kernel, &status);
    if (!kernel || launch->dimensions > 3) return status;
    struct argument usual[USUAL_ARGUMENTS];
    struct call call = {usual, usual, 0, COUNT(usual), device, launch->svm_pointers, .use = use, data};
    wire_get_reach(arguments, &call.reach);
    status = decode_arguments(&call, arguments);
    if (!status) status = launch_borrow_kernel(kernel, set_and_use, &call);
    if (call.arguments != usual) free(call.arguments);
    return status;
}

/* ---- Launches ---- */

struct launching {
    const struct enqueue *how;
    const struct wire_launch *launch;
};

static cl_int enqueue(struct kernel *kernel, void *data)
{
    const struct enqueue *how = ((struct launching *)data)->how;
    const struct wire_launch *launch = ((struct launching *)data)->launch;
    const size_t *offset = launch->offset.at;
    return clEnqueueNDRangeKernel(how->queue, kernel->handle, launch->dimensions,
                                  offset[0] | offset[1] | offset[2] ? offset : NULL, launch->global.at,
                                  launch->local.at[0] ? launch->local.at : NULL, EVENTS(how));
}

cl_int launch_enqueue(const struct enqueue *how, const struct wire_launch *launch, struct cursor *arguments)
{
    return launch_with_arguments(launch, arguments, how->device, enqueue, &(struct launching){how, launch});
}
