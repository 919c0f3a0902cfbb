/* Hands out a program's binary. A driver may compile every kernel for that, so it runs as an errand. */
#include "server/worker/binary.h"
#include "server/worker/compilers.h"
#include "server/worker/info.h"
#include "server/worker/kernels.h"
#include "server/worker/limits.h"
#include "server/worker/requests.h"

struct export
{
    struct errand errand;
    struct request request;
    struct program *program;
    cl_device_id device;
    struct bytes devices, sizes, binaries;
    unsigned char **places;
    cl_int status;
};

/* Not every driver skips a device whose place is null, so all binaries are fetched. */
static cl_int fetch(struct export *export, struct blob *native)
{
    cl_program program = export->program->object.program;
    TRY(GET_INFO(&export->devices, clGetProgramInfo, program, CL_PROGRAM_DEVICES));
    TRY(GET_INFO(&export->sizes, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    struct blob sizes = bytes_blob(&export->sizes);
    size_t count = u64s_count(sizes), total = 0;
    for (size_t i = 0; i < count; i++) total += u64s_at(sizes, i);
    if (total == 0) return CL_SUCCESS;
    uint8_t *next = bytes_reserve(&export->binaries, total);
    if (!next || !(export->places = calloc(count, sizeof *export->places))) return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < count; next += u64s_at(sizes, i++)) {
        export->places[i] = next;
        /* A driver may list a sub-device's root in its place. */
        if (u64s_at(sizes, i) &&
            (!native->size || u64s_at(bytes_blob(&export->devices), i) == (uintptr_t) export->device))
            *native = (struct blob){next, u64s_at(sizes, i)};
    }
    return clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *export->places, export->places,
                            NULL);
}

static void run_export(struct errand *errand)
{
    struct export *export = (struct export *)errand;
    struct blob native = {0};
    struct bytes sealed = {0};
    export->status = fetch(export, &native);
    if (!export->status && native.size) {
        bytes_put(&sealed, native.data, native.size);
        binary_seal(&sealed, bytes_blob(&export->program->kernels.signatures));
    }
    if (sealed.failed) export->status = CL_OUT_OF_HOST_MEMORY;
    WIRE_PUT(&export->request.answer, value, bytes_blob(&sealed));
    bytes_free(&sealed);
}

static void finish_export(struct errand *errand)
{
    struct export *export = (struct export *)errand;
    request_reply(&export->request, export->status);
    object_drop(export->program);
    bytes_free(&export->devices);
    bytes_free(&export->sizes);
    bytes_free(&export->binaries);
    free(export->places);
    free(export);
    limits_return_queued(COMMAND_OVERHEAD);
    compilers_pass_turn();
}

cl_int serve_ask_binary(const struct wire_ask_binary *asked, struct request *request)
{
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    struct program *program = object_find(asked->program, KIND_PROGRAM, &status);
    const struct object *device = object_find(asked->device, KIND_DEVICE, &status);
    struct export *export = program && device ? malloc(sizeof *export) : NULL;
    if (!export) return status;
    if (!limits_take_queued(COMMAND_OVERHEAD, program->object.parent)) {
        free(export);
        return LIMIT_PASSED;
    }
    *export = (struct export){.errand = {.run = run_export, .finish = finish_export},
                              .request.ticket = request->ticket,
                              .program = object_hold(program),
                              .device = device->device};
    request->ticket = 0;
    compilers_run(&export->errand);
    return CL_SUCCESS;
}
