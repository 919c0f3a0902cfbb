/* Loading, compiling, linking and building: one request to each unit that is concerned, all at once. */
#include "client/includes.h"
#include "client/program.h"

typedef void(CL_CALLBACK *program_function)(cl_program, void *);

/* What the program has asked for. */
struct order {
    enum program_step step;
    cl_uint device_count;
    const cl_device_id *devices; /* NULL for all */
    const char *options;
    cl_uint input_count;
    const cl_program *inputs; /* to link, or as headers */
    const char **header_names;
    program_function notify;
    void *notify_data;
};

/* The share of one request in a step. */
struct part {
    struct call call;
    struct step *step;
    struct build *build;
    struct bytes targets; /* struct target * */
    struct bytes input_ids;
    struct part *next;
};

struct step {
    struct job job;
    cl_program program;
    struct order order; /* only its step and its callback outlive the call */
    struct part *parts;
    unsigned pending;
    bool any_succeeded;
    cl_int status;
};

static struct target *target_at(const struct part *part, size_t index)
{
    return (struct target *)(uintptr_t)u64s_at(bytes_blob(&part->targets), index);
}

static size_t target_count(const struct part *part)
{
    return u64s_count(bytes_blob(&part->targets));
}

/* ---- A worker's answer ---- */

static void destroy_build(struct object *object)
{
    struct build *build = (struct build *)object;
    NODE_TELL(build->unit->node, release, id_on(build, build->unit));
    for (uint32_t i = 0; i < build->kernel_count; i++) {
        free(build->kernels[i].parameters);
        free(build->kernels[i].limits);
    }
    free(build->kernels);
    bytes_free(&build->answer);
}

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

static bool read_kernels(struct build *build, struct cursor *in, size_t device_count)
{
    for (struct wire_kernel record; wire_get_kernel(in, &record);) {
        struct kernel_info *kernels = reallocarray(build->kernels, build->kernel_count + 1, sizeof *kernels);
        if (!kernels) return false;
        build->kernels = kernels;
        kernels[build->kernel_count++] = (struct kernel_info){.record = record};
        if (!read_kernel(&kernels[build->kernel_count - 1], in, device_count)) return false;
    }
    return !in->failed;
}

static cl_int install(struct part *part)
{
    struct build *build = part->build;
    build->answer = part->call.answer;
    struct cursor in = cursor_over(bytes_blob(&build->answer));
    bool whole = true;
    for (size_t i = 0; i < target_count(part); i++) {
        struct target *target = target_at(part, i);
        object_drop(target->build);
        bytes_free(&target->fetched);
        target->build = object_hold(build);
        target->slot = (unsigned)i;
        whole &= wire_get_outcome(&in, &target->outcome);
    }
    if (whole && read_kernels(build, &in, target_count(part))) return part->call.status;
    cl_int status = part->call.status ? part->call.status : CL_OUT_OF_RESOURCES;
    for (size_t i = 0; i < target_count(part); i++)
        target_at(part, i)->outcome =
            (struct wire_outcome){status, CL_BUILD_ERROR, .log = build->unit->node->problem.text};
    return status;
}

static void free_step(struct step *step)
{
    struct part *part, *following;
    LL_FOREACH_SAFE (step->parts, part, following) {
        object_drop(part->build);
        bytes_free(&part->targets);
        bytes_free(&part->input_ids);
        free(part);
    }
    object_drop(step->program);
    free(step);
}

static void call_back(struct job *job)
{
    struct step *step = (struct step *)job;
    step->order.notify(step->program, step->order.notify_data);
    LOCKED;
    free_step(step);
}

static void count_down(struct step *step)
{
    if (--step->pending) return;
    step->program->building = false;
    if (step->status && step->order.step != STEP_LOAD) client_note(BUILD_FAILED);
    if (step->order.notify) client_call_back(&step->job);
}

static void log_failure(const struct part *part, cl_int status)
{
    const char *log = target_at(part, 0)->outcome.log;
    log_info("node %s: a build failed with error %d", part->build->unit->node->name.text, status);
    for (int length; *(log += strspn(log, "\n")); log += length) {
        length = (int)strcspn(log, "\n");
        log_info("  %.*s", length, log);
    }
}

static void part_answered(struct call *call)
{
    struct part *part = (struct part *)call;
    cl_int status = install(part);
    if (status) log_failure(part, status);
    if (status)
        part->step->status = status;
    else
        part->step->any_succeeded = true;
    count_down(part->step);
}

/* ---- The requests ---- */

static bool is_linkable(const struct target *target)
{
    return target && target->build &&
           (target->outcome.binary_type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
            target->outcome.binary_type == CL_PROGRAM_BINARY_TYPE_LIBRARY);
}

/* Devices share a request if they have one unit and, for a link, the same inputs. */
static cl_int assign(struct step *step, struct target *target)
{
    struct unit *unit = context_unit_of(step->program->object.context, target->device);
    struct bytes input_ids = {0};
    for (cl_uint i = 0; step->program->origin == ORIGIN_LINK && i < step->order.input_count; i++) {
        const struct target *input = program_target(step->order.inputs[i], target->device);
        if (is_linkable(input)) u64s_put(&input_ids, id_on(input->build, unit));
    }
    if (step->program->origin == ORIGIN_LINK && !input_ids.size) return CL_SUCCESS;
    struct part *part = step->parts;
    while (part &&
           (part->build->unit != unit || !blob_equal(bytes_blob(&part->input_ids), bytes_blob(&input_ids))))
        part = part->next;
    if (!part && (part = calloc(1, sizeof *part))) {
        *part = (struct part){
            .call.on_answer = part_answered,
            .step = step,
            .input_ids = input_ids,
            .build = object_new(sizeof *part->build, KIND_INTERNAL, unit->context, destroy_build)};
        input_ids = (struct bytes){0};
        LL_APPEND(step->parts, part);
        if (part->build) part->build->unit = unit;
    }
    bytes_free(&input_ids);
    if (part) u64s_put(&part->targets, (uintptr_t)target);
    return part && part->build && !part->targets.failed && !part->input_ids.failed ? CL_SUCCESS
                                                                                   : CL_OUT_OF_HOST_MEMORY;
}

static bool is_ordered(const struct order *order, cl_device_id device)
{
    for (cl_uint i = 0; i < order->device_count; i++)
        if (order->devices[i] == device) return true;
    return !order->devices;
}

static void send_part(struct part *part, const struct sources *sources)
{
    cl_program program = part->step->program;
    const struct order *order = &part->step->order;
    struct unit *unit = part->build->unit;
    struct bytes request = {0}, device_ids = {0};
    for (size_t i = 0; i < target_count(part); i++)
        u64s_put(&device_ids, target_at(part, i)->device->remote_id);
    WIRE_PUT(&request, make_program, id_on(part->build, unit), id_on(unit->context, unit), program->origin,
             order->step, bytes_blob(&device_ids),
             bytes_blob(program->origin == ORIGIN_SOURCE ? &sources->main : &program->content),
             bytes_text(&sources->options), bytes_blob(&part->input_ids));
    for (size_t i = 0; i < target_count(part); i++) {
        struct target *target = target_at(part, i);
        if (program->origin == ORIGIN_BINARY) WIRE_PUT(&request, binary, bytes_blob(&target->given));
        if (order->step == STEP_LOAD) continue;
        free(target->options);
        target->options = order->options ? strdup(order->options) : NULL;
        target->outcome.build_status = CL_BUILD_IN_PROGRESS;
    }
    bytes_put(&request, program->constants.data, program->constants.size);
    bytes_put(&request, sources->records.data, sources->records.size);
    request.failed |=
        device_ids.failed || sources->main.failed || sources->options.failed || sources->records.failed;
    bytes_free(&device_ids);
    part->step->pending++;
    node_call(unit->node, &request, &part->call);
}

/* Reading files can take long, so the lock is released for it. A program's source never changes. */
static void collect_sources(cl_program program, const struct order *order, struct sources *sources)
{
    bytes_printf(&sources->options, "%s", order->options ? order->options : "");
    if (program->origin != ORIGIN_SOURCE) return;
    struct bytes headers = {0};
    for (cl_uint i = 0; i < order->input_count; i++)
        WIRE_PUT(&headers, header, order->header_names[i], bytes_blob(&order->inputs[i]->content));
    pthread_mutex_unlock(&client_loop.lock);
    includes_collect(sources, bytes_text(&program->content), bytes_blob(&headers));
    pthread_mutex_lock(&client_loop.lock);
    sources->records.failed |= headers.failed;
    bytes_free(&headers);
}

static bool has_ended(void *step)
{
    return ((struct step *)step)->pending == 0;
}

static cl_int take_step(cl_program program, const struct order *order)
{
    struct step *step = calloc(1, sizeof *step);
    if (!step) return CL_OUT_OF_HOST_MEMORY;
    *step =
        (struct step){.job.run = call_back, .program = object_hold(program), .order = *order, .pending = 1};
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < program->target_count && !status; i++)
        if (is_ordered(order, program->targets[i].device)) status = assign(step, &program->targets[i]);
    if (status) {
        free_step(step);
        return status;
    }
    struct sources sources = {0};
    struct part *part;
    program->building = true;
    collect_sources(program, order, &sources);
    LL_FOREACH (step->parts, part) send_part(part, &sources);
    sources_free(&sources);
    count_down(step);
    if (order->notify) return CL_SUCCESS;
    client_wait(has_ended, step);
    /* IL is for whichever devices can take it. */
    status = order->step == STEP_LOAD && program->origin == ORIGIN_IL && step->any_succeeded ? CL_SUCCESS
                                                                                             : step->status;
    free_step(step);
    return status;
}

cl_int program_load(cl_program program)
{
    cl_int status = take_step(
        program, &(struct order){.step = program->origin == ORIGIN_BUILT_IN ? STEP_BUILD : STEP_LOAD});
    return status == CL_BUILD_PROGRAM_FAILURE ? CL_SUCCESS : status; /* that is for a build to report */
}

/* Drivers differ, and PoCL gives it only where there are no options at all, so a scratch program finds out.
 */
static cl_int try_argument_info(cl_context context, cl_device_id device, bool with_options)
{
    cl_program scratch;
    TRY(program_new(&scratch, context, ORIGIN_SOURCE, 1, &device));
    bytes_printf(&scratch->content, "kernel void k(global int *p) {}");
    cl_int status =
        take_step(scratch, &(struct order){STEP_PLAIN_BUILD, .options = with_options ? "-w" : NULL});
    const struct build *build = program_executable(scratch);
    if (build && build->kernel_count && build->kernels->record.parameter_count)
        status = build->kernels->parameters->info_status;
    object_drop(scratch);
    return status;
}

cl_int program_check_argument_info(cl_program program)
{
    const struct target *target = program->targets;
    while (!target_is_executable(target)) target++;
    bool with_options = target->options != NULL;
    if (program->origin != ORIGIN_SOURCE || (with_options && strstr(target->options, "-cl-kernel-arg-info")))
        return CL_SUCCESS;
    struct memo **memos = &target->device->object.memos;
    const struct memo *known = memo_find(*memos, BLOB_OF(with_options));
    if (known) return known->status;
    cl_int status = try_argument_info(program->object.context, target->device, with_options);
    if (status != CL_KERNEL_ARG_INFO_NOT_AVAILABLE) status = CL_SUCCESS;
    memo_put(memos, BLOB_OF(with_options), status, (struct blob){0});
    return status;
}

/* ---- Entry points ---- */

static cl_int check_order(const struct order *order)
{
    return !order->devices != !order->device_count || (!order->notify && order->notify_data)
               ? CL_INVALID_VALUE
               : CL_SUCCESS;
}

static cl_int check_buildable(cl_program program, const struct order *order)
{
    TRY(object_check(program, KIND_PROGRAM));
    TRY(check_order(order));
    for (cl_uint i = 0; i < order->device_count; i++)
        if (!program_target(program, order->devices[i])) return CL_INVALID_DEVICE;
    if (program->building || program->kernels_attached || program->origin == ORIGIN_LINK)
        return CL_INVALID_OPERATION;
    return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      program_function notify, void *notify_data)
{
    struct order order = {STEP_BUILD, count, devices, options, .notify = notify, .notify_data = notify_data};
    LOCKED;
    TRY(check_buildable(program, &order));
    return take_step(program, &order);
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **header_names,
                        program_function notify, void *notify_data)
{
    struct order order = {STEP_COMPILE, count,        devices, options,    header_count,
                          headers,      header_names, notify,  notify_data};
    LOCKED;
    TRY(check_buildable(program, &order));
    if (program->origin == ORIGIN_BUILT_IN) return CL_INVALID_OPERATION;
    if (!header_count != !headers || !header_count != !header_names) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < header_count; i++) {
        TRY(object_check(headers[i], KIND_PROGRAM));
        if (!header_names[i]) return CL_INVALID_VALUE;
    }
    return take_step(program, &order);
}

/* For each device, all inputs must have an object or a library, or none of them. */
static cl_int check_inputs(cl_program linked, const struct order *order)
{
    cl_uint linkable_devices = 0;
    for (cl_uint d = 0; d < linked->target_count; d++) {
        cl_uint ready = 0;
        for (cl_uint i = 0; i < order->input_count; i++) {
            if (order->inputs[i]->building) return CL_INVALID_OPERATION;
            ready += is_linkable(program_target(order->inputs[i], linked->targets[d].device));
        }
        if (ready && ready != order->input_count) return CL_INVALID_OPERATION;
        linkable_devices += ready > 0;
    }
    return linkable_devices ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_int link_program(cl_program *made, cl_context context, const struct order *order)
{
    TRY(object_check(context, KIND_CONTEXT));
    TRY(check_order(order));
    if (!order->input_count || !order->inputs) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < order->input_count; i++)
        if (!object_is(order->inputs[i], KIND_PROGRAM) || order->inputs[i]->object.context != context)
            return CL_INVALID_PROGRAM;
    cl_program linked;
    TRY(program_new(&linked, context, ORIGIN_LINK, order->device_count, order->devices));
    TRY(object_finish(linked, check_inputs(linked, order)));
    cl_int status = take_step(linked, order);
    /* A link that has failed still gives a program, for its log. */
    if (status == CL_SUCCESS || status == CL_LINK_PROGRAM_FAILURE)
        *made = linked;
    else
        object_drop(linked);
    return status;
}

cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, program_function notify,
                         void *notify_data, cl_int *status_out)
{
    struct order order = {STEP_BUILD, count, devices, options,    input_count,
                          inputs,     NULL,  notify,  notify_data};
    cl_program made = NULL;
    LOCKED;
    cl_int status = link_program(&made, context, &order);
    if (status_out) *status_out = status;
    return made;
}

/* Only a driver knows the module's constants, so one loads a scratch program with this one set. */
static cl_int try_constant(cl_program program, struct blob record)
{
    cl_program scratch;
    TRY(program_new(&scratch, program->object.context, ORIGIN_IL, 0, NULL));
    bytes_put(&scratch->content, program->content.data, program->content.size);
    bytes_put(&scratch->constants, record.data, record.size);
    cl_int status =
        scratch->content.failed || scratch->constants.failed ? CL_OUT_OF_HOST_MEMORY : program_load(scratch);
    object_drop(scratch);
    return status;
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size, const void *value)
{
    LOCKED;
    TRY(object_check(program, KIND_PROGRAM));
    if (!program_takes_il(program->object.context)) return CL_INVALID_OPERATION;
    if (program->origin != ORIGIN_IL) return CL_INVALID_PROGRAM;
    if (!value || size > sizeof(cl_ulong)) return CL_INVALID_VALUE;
    struct bytes record = {0};
    WIRE_PUT(&record, constant, id, {value, size});
    cl_int status = record.failed ? CL_OUT_OF_HOST_MEMORY : try_constant(program, bytes_blob(&record));
    if (!status) bytes_put(&program->constants, record.data, record.size);
    bytes_free(&record);
    return program->constants.failed ? CL_OUT_OF_HOST_MEMORY : status;
}
