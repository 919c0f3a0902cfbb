#include "client/program/build.h"

#include "client/program/spirv.h"
#include "client/schedule/command.h"

struct build_handlers build_handlers;

static struct build *input_at(const struct build *build, size_t index)
{
    return (struct build *)(uintptr_t)u64s_at(bytes_blob(&build->inputs), index);
}

static size_t input_count(const struct build *build)
{
    return u64s_count(bytes_blob(&build->inputs));
}

struct build *build_input(const struct build *build, size_t index)
{
    return index < input_count(build) ? input_at(build, index) : NULL;
}

/* ---- The recipe ---- */

static void destroy_recipe(struct object *object)
{
    struct recipe *recipe = (struct recipe *)object;
    sources_free(&recipe->sources);
    bytes_free(&recipe->constants);
}

struct recipe *recipe_new(enum program_origin origin, enum program_step step)
{
    struct recipe *recipe = object_new(sizeof *recipe, KIND_INTERNAL, NULL, destroy_recipe);
    if (!recipe) return NULL;
    recipe->origin = origin;
    recipe->step = step;
    return recipe;
}

static void free_description(struct description *description)
{
    for (uint32_t i = 0; i < description->kernel_count; i++) {
        free(description->kernels[i].parameters);
        free(description->kernels[i].limits);
    }
    free(description->kernels);
    bytes_free(&description->answer);
}

static void destroy_build(struct object *object)
{
    struct build *build = (struct build *)object;
    instance_release(&build->instance);
    build->unit->irreplaceable -= build->has_variables;
    free_description(&build->description);
    for (size_t i = 0; i < build->device_count; i++) binary_free(&build->devices[i].binary);
    for (size_t i = 0; i < input_count(build); i++) object_drop(input_at(build, i));
    free(build->devices);
    free(build->foresight);
    bytes_free(&build->inputs);
    object_drop(build->recipe);
}

struct build *build_new(struct unit *unit, struct recipe *recipe)
{
    struct build *build = object_new(sizeof *build, KIND_INTERNAL, unit->context, destroy_build);
    if (!build) return NULL;
    build->unit = unit;
    build->recipe = object_hold(recipe);
    return build;
}

bool build_add_device(struct build *build, cl_device_id device, const struct binary *binary)
{
    struct build_device *devices = reallocarray(build->devices, build->device_count + 1, sizeof *devices);
    if (!devices) return false;
    build->devices = devices;
    struct build_device *added = &devices[build->device_count++];
    *added = (struct build_device){device};
    return binary_copy(&added->binary, binary);
}

bool build_add_input(struct build *build, struct build *input)
{
    u64s_put(&build->inputs, (uintptr_t)input);
    return !build->inputs.failed && object_hold(input);
}

struct bytes *build_put_request(const struct build *build, uint64_t after, struct blob expected,
                                struct bytes *request)
{
    const struct unit *unit = build->unit;
    const struct recipe *recipe = build->recipe;
    const struct sources *sources = &recipe->sources;
    struct bytes device_ids = {0}, input_ids = {0};
    for (size_t i = 0; i < build->device_count; i++)
        u64s_put(&device_ids, build->devices[i].device->remote_id);
    for (size_t i = 0; i < input_count(build); i++) u64s_put(&input_ids, id_on(input_at(build, i), unit));
    WIRE_PUT(request, make_program, id_on(build, unit), id_on(unit->context, unit), recipe->origin,
             recipe->step, bytes_blob(&device_ids), bytes_blob(&sources->main), bytes_text(&sources->options),
             bytes_blob(&input_ids), after, expected);
    for (size_t i = 0; recipe->origin == ORIGIN_BINARY && i < build->device_count; i++) {
        const struct binary *binary = &build->devices[i].binary;
        WIRE_PUT(request, binary, bytes_blob(&binary->native), bytes_blob(&binary->signatures),
                 binary->is_known);
    }
    bytes_put(request, recipe->constants.data, recipe->constants.size);
    bytes_put(request, sources->records.data, sources->records.size);
    request->failed |= device_ids.failed || input_ids.failed || sources->main.failed ||
                       sources->options.failed || sources->records.failed || recipe->constants.failed;
    bytes_free(&device_ids);
    bytes_free(&input_ids);
    return request;
}

static void put_recipe(const struct instance *instance, struct bytes *request)
{
    const struct build *build = CONTAINER_OF(instance, struct build, instance);
    if (build->is_described && !build->making && !build->error && !build->description.status)
        build_put_request(build, 0, (struct blob){0}, request);
}

static const char *obstacle(const struct instance *instance)
{
    return CONTAINER_OF(instance, struct build, instance)->has_variables
               ? "a program with program-scope variables"
               : NULL;
}

static const struct instance_type build_type = {KIND_PROGRAM, put_recipe, NULL, obstacle};

/* ---- A worker's answer ---- */

static bool read_kernel(struct kernel_info *kernel, struct cursor *in, size_t device_count)
{
    if (kernel->record.parameter_count > in->left / WIRE_HEADER_SIZE) return false;
    kernel->parameters = calloc(kernel->record.parameter_count + 1, sizeof *kernel->parameters);
    kernel->limits = calloc(device_count + 1, sizeof *kernel->limits);
    bool whole = kernel->parameters && kernel->limits;
    for (uint32_t i = 0; whole && i < kernel->record.parameter_count; i++)
        whole = wire_get_parameter(in, &kernel->parameters[i]);
    for (size_t i = 0; whole && i < device_count; i++) whole = wire_get_kernel_limits(in, &kernel->limits[i]);
    return whole;
}

static bool read_kernels(struct description *into, struct cursor *in, size_t device_count)
{
    for (struct wire_kernel record; wire_get_kernel(in, &record);) {
        struct kernel_info *kernels = reallocarray(into->kernels, into->kernel_count + 1, sizeof *kernels);
        if (!kernels) return false;
        into->kernels = kernels;
        kernels[into->kernel_count++] = (struct kernel_info){.record = record};
        if (!read_kernel(&kernels[into->kernel_count - 1], in, device_count)) return false;
    }
    return !in->failed;
}

/* Only the first answer's outcomes are kept. */
static bool read_description(struct build *build, struct description *into)
{
    struct cursor in = cursor_over(bytes_blob(&into->answer));
    struct wire_outcome later;
    for (size_t i = 0; i < build->device_count; i++)
        if (!wire_get_outcome(&in, build->is_described ? &later : &build->devices[i].outcome)) return false;
    return read_kernels(into, &in, build->device_count);
}

/* Launches name a kernel by its place among them. */
static bool are_alike(const struct description *first, const struct description *second)
{
    bool alike = first->status == second->status && first->kernel_count == second->kernel_count;
    for (uint32_t i = 0; alike && i < first->kernel_count; i++) {
        const struct wire_kernel *a = &first->kernels[i].record, *b = &second->kernels[i].record;
        alike = strcmp(a->name, b->name) == 0 && a->parameter_count == b->parameter_count;
    }
    return alike;
}

/* Intel's driver counts constants among a program's variables, and most SYCL programs have some. */
static bool may_keep_state(const struct build *build)
{
    const struct recipe *recipe = build->recipe;
    if (recipe->origin == ORIGIN_IL) return spirv_may_keep_state(bytes_blob(&recipe->sources.main));
    if (recipe->origin != ORIGIN_LINK) return true;
    const struct build *input;
    for (size_t i = 0; (input = build_input(build, i)); i++)
        if (may_keep_state(input)) return true;
    return false;
}

static void keep_description(struct build *build, const struct description *description)
{
    build->description = *description;
    build->is_described = true;
    for (size_t i = 0; i < build->device_count; i++)
        build->has_variables |= build->devices[i].outcome.global_size > 0;
    build->has_variables = build->has_variables && may_keep_state(build);
    if (build->has_variables) unit_add_irreplaceable(build->unit, obstacle(&build->instance));
}

static cl_int take_answer(struct build *build)
{
    struct description description = {build->call.status, build->call.answer};
    cl_int error = CL_SUCCESS;
    if (!read_description(build, &description)) {
        error = description.status ? description.status : CL_OUT_OF_RESOURCES;
        instance_release(&build->instance); /* no driver has judged it, so the next use tries again */
    } else if (!build->is_described) {
        keep_description(build, &description);
        build_handlers.learn(build);
        return error;
    } else if (!are_alike(&build->description, &description)) {
        log_error("node %s: a program does not build as it did before the node was lost",
                  build->unit->node->name.text);
        error = CL_INVALID_PROGRAM_EXECUTABLE;
    }
    free_description(&description);
    return error;
}

static void answered(struct call *call)
{
    struct build *build = CONTAINER_OF(call, struct build, call);
    cl_event making = build->making;
    void (*on_made)(void *) = build->on_made;
    build->error = take_answer(build);
    build->making = NULL;
    build->on_made = NULL;
    if (on_made) on_made(build->data);
    event_set_status(making, build->error);
    object_drop(making);
    object_drop(build);
    commands_resume();
}

void build_put_signatures(const struct build *build, struct bytes *out)
{
    for (uint32_t i = 0; i < build->description.kernel_count; i++) {
        const struct kernel_info *kernel = &build->description.kernels[i];
        wire_put_kernel(out, &kernel->record);
        for (uint32_t p = 0; p < kernel->record.parameter_count; p++)
            wire_put_parameter(out, &kernel->parameters[p]);
    }
}

/* ---- Making it ---- */

/* A driver's. The program has not waited for a foreseen build, so the worker keeps the next one behind it. */
static const struct attachment_type last_foreseen = {sizeof(uint64_t)};

static void send_request(struct build *build, struct blob expected, void (*on_answer)(struct call *call))
{
    uint64_t *last = object_attach(build->unit->driver, &last_foreseen);
    const uint64_t id = id_on(build, build->unit), after = last && *last != id ? *last : 0;
    if (last && expected.size) *last = id;
    object_hold(build);
    build->instance.type = &build_type;
    instance_add(&build->instance, build->unit->node, id);
    build->call = (struct call){.on_answer = on_answer};
    node_call(build->unit->node, build_put_request(build, after, expected, &(struct bytes){0}), &build->call);
}

/* The worker has failed the commands that rest on a wrong guess. */
static void confirmed(struct call *call)
{
    struct build *build = CONTAINER_OF(call, struct build, call);
    if (call->status && !node_lost(build->unit->node)) {
        log_error(
            "node %s: a program does not build as it did in an earlier run (error %d), so its kernels fail; "
            "the next run builds it afresh",
            build->unit->node->name.text, call->status);
        build->error = CL_INVALID_PROGRAM_EXECUTABLE;
        build_handlers.unlearn(build);
    }
    bytes_free(&call->answer);
    object_drop(build);
}

static bool start_foreseen(struct build *build, const struct foresight *foresight)
{
    struct description description = {0};
    void (*on_made)(void *) = build->on_made;
    bytes_put(&description.answer, foresight->answer, foresight->size);
    if (!read_description(build, &description)) {
        free_description(&description);
        return false;
    }
    keep_description(build, &description);
    send_request(build, BLOB_OF(foresight->kernels), confirmed);
    build->on_made = NULL;
    if (on_made) on_made(build->data);
    return true;
}

static cl_int start(struct build *build)
{
    struct foresight *foresight = build->foresight;
    build->foresight = NULL;
    const bool is_foreseen = foresight && !build->is_described && start_foreseen(build, foresight);
    free(foresight);
    if (is_foreseen) return CL_SUCCESS;
    if (!(build->making = event_new(NULL, NULL, CL_COMMAND_USER))) return CL_OUT_OF_HOST_MEMORY;
    send_request(build, (struct blob){0}, answered);
    return CL_SUCCESS;
}

cl_int build_place(struct build *build, cl_event *pending)
{
    *pending = NULL;
    TRY(unit_bind(build->unit));
    if (!build->instance.node && !build->making) {
        for (size_t i = 0; i < input_count(build); i++) {
            TRY(build_place(input_at(build, i), pending));
            if (*pending) return CL_SUCCESS;
        }
        TRY(start(build));
    }
    *pending = build->making;
    return *pending ? CL_SUCCESS : build->error;
}

cl_int build_await(struct build *build)
{
    cl_event pending;
    cl_int status;
    object_hold(build);
    while (!(status = build_place(build, &pending)) && pending && !(status = event_await(pending))) continue;
    object_drop(build);
    return status;
}

cl_int build_await_inputs(struct build *build)
{
    for (size_t i = 0; i < input_count(build); i++) TRY(build_await(input_at(build, i)));
    return CL_SUCCESS;
}

cl_int build_ask_once(struct build *build, struct bytes *request, struct blob *value)
{
    bool is_known = !request->failed && memo_find(build->object.memos, bytes_blob(request));
    cl_int status = is_known ? CL_SUCCESS : build_await(build);
    if (!status) return node_ask_once(build->unit->node, request, &build->object.memos, value);
    bytes_free(request);
    return status;
}
