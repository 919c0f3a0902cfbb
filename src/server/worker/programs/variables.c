#include "server/worker/programs/variables.h"

typedef cl_int (*locate_fn)(cl_device_id device, cl_program program, const char *name, size_t *size,
                            void **address);

static cl_int locate(const struct device *device, cl_program program, const char *name, size_t *size,
                     void **address)
{
    const locate_fn function = (locate_fn)clGetExtensionFunctionAddressForPlatform(
        device->platform, "clGetDeviceGlobalVariablePointerINTEL");
    if (!function || !device->usm.copy) return CL_INVALID_OPERATION;
    return function(device->object.device, program, name, size, address);
}

/* The memory is the program's, and must not be freed. */
static void disown(struct object *variable)
{
    variable->handle = NULL;
}

struct memory *variable_find(const struct wire_variable *variable, cl_int *status)
{
    struct object *program = object_find(variable->program, KIND_PROGRAM, status);
    const struct device *device = program ? object_find(variable->device, KIND_DEVICE, status) : NULL;
    if (!device) return NULL;
    size_t size = 0;
    void *address = NULL;
    const cl_int error = DRIVER(locate(device, program->program, variable->name, &size, &address));
    if (error) {
        *status = error;
        return NULL;
    }
    struct memory *memory = object_add_unnamed(KIND_SVM, sizeof *memory, program);
    memory->object.handle = memory->address = address;
    memory->object.destroy = disown;
    memory->element_size = 1;
    memory->size = size;
    memory->usm = &device->usm;
    return memory;
}
