#include "client/program/reach.h"

#include "client/memory/pointers.h"

static struct reach *reaches; /* oldest first */

/* ---- What the program has named ---- */

static void access_pointer(struct memory_command *command, const void *address, bool only_reads)
{
    cl_command_queue queue = command->command.queue;
    cl_mem allocation = pointer_find_loosely(queue->object.context, address);
    if (!allocation) return;
    if (placement_is_addressable(placement_of(allocation), queue->unit)) {
        only_reads |= pointer_kind(allocation) == ALLOCATION_SVM && allocation->flags & CL_MEM_READ_ONLY;
        only_reads &= queue->object.context->unit_count > 1 && !memory_is_tracked(allocation);
        access_range(command, allocation, only_reads ? READS : READS | WRITES, memory_range(allocation));
        return;
    }
    log_error("a kernel on node %s is given an allocation of another node's or driver's device",
              queue->unit->node->name.text);
    command->command.error = CL_INVALID_KERNEL_ARGS;
}

static void access_listed(struct memory_command *command, const struct bytes *pointers)
{
    for (size_t i = 0; i < u64s_count(bytes_blob(pointers)); i++)
        access_pointer(command, (const void *)(uintptr_t)u64s_at(bytes_blob(pointers), i), false);
}

static bool is_type_of(const char *type, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = type + strlen(names[i]);
        if (strncmp(type, names[i], strlen(names[i])) == 0 && strchr("*", rest[strspn(rest, "0123456789")]) &&
            strchr(rest, '*') == strrchr(rest, '*'))
            return true;
    }
    return false;
}

static bool may_hold_pointer(const struct wire_parameter *parameter)
{
    static const char *const narrow[] = {"char", "uchar", "short", "ushort", "int",
                                         "uint", "half",  "float", "double"};
    static const char *const wide[] = {"long", "ulong"};
    if (parameter->kind != PARAMETER_VALUE && parameter->kind != PARAMETER_BUFFER) return false;
    return parameter->info_status ||
           !(is_type_of(parameter->type, narrow, COUNT(narrow)) ||
             (parameter->kind == PARAMETER_VALUE && is_type_of(parameter->type, wide, COUNT(wide))));
}

/* A program has to say what a kernel reaches by stored pointers, but a CPU's driver does not need that, and
 * so some say nothing. */
static unsigned undeclared_kinds(cl_kernel kernel, const struct kernel_info *info, const struct unit *unit)
{
    const unsigned kinds = pointer_kinds_in(unit->context);
    const bool declares_usm = kernel->reached_kinds || kernel->usm_pointers.size;
    const bool may_reach_usm =
        kinds & ~(unsigned)ALLOCATION_SVM && !declares_usm && driver_works_in_place(unit->driver);
    const bool may_reach_svm = kinds & ALLOCATION_SVM && !kernel->svm_pointers.size;
    bool has_svm = false, may_hold = false;
    for (uint32_t i = 0; (may_reach_usm || may_reach_svm) && i < info->record.parameter_count; i++) {
        has_svm |= kernel->arguments[i].form == FORM_SVM;
        may_hold |= may_hold_pointer(&info->parameters[i]);
    }
    if (!may_hold) return 0;
    return (may_reach_svm && has_svm ? ALLOCATION_SVM : 0) |
           (may_reach_usm ? ALLOCATION_DEVICE | ALLOCATION_HOST | ALLOCATION_SHARED : 0);
}

void reach_open(struct reach *reach, struct memory_command *command, cl_kernel kernel,
                const struct kernel_info *info)
{
    const unsigned kinds = pointer_kinds_in(kernel->object.context);
    command->reach = kernel->reached_kinds;
    for (uint32_t i = 0; kinds && i < info->record.parameter_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (argument->form == FORM_SVM || argument->form == FORM_USM)
            access_pointer(command, (const void *)(uintptr_t)argument->number,
                           info->parameters[i].address == CL_KERNEL_ARG_ADDRESS_CONSTANT);
    }
    access_listed(command, &kernel->svm_pointers);
    access_listed(command, &kernel->usm_pointers);
    if (kinds) command->reach |= undeclared_kinds(kernel, info, command->command.queue->unit);
    if (!command->reach) return;
    reach->command = command;
    DL_APPEND(reaches, reach);
}

/* ---- What it has not ---- */

static void access_homeless_svm(cl_mem allocation, void *command)
{
    if (pointer_kind(allocation) == ALLOCATION_SVM) access_pointer(command, allocation->host_pointer, false);
}

/* One that has never left its home is whole there, and needs no books. */
void reach_prepare(struct reach *reach, struct memory_command *command)
{
    const struct unit *unit = command->command.queue->unit;
    const struct placement *each;
    if (!command->reach || reach->is_planned) return;
    reach->is_planned = true;
    DL_FOREACH (travellers, each)
        if (each->home == unit && each->kind & command->reach &&
            pointer_find(unit->context, each->allocation->host_pointer) == each->allocation)
            access_range(command, each->allocation, READS | WRITES, memory_range(each->allocation));
    if (command->reach & ALLOCATION_SVM && unit->context->unit_count > 1)
        pointers_visit(unit->context, access_homeless_svm, command);
}

static void note_change(cl_mem allocation, void *data)
{
    const struct memory_command *command = data;
    const struct placement *placement = placement_of(allocation);
    if (placement->home == command->command.queue->unit &&
        placement->kind & (command->reach | ALLOCATION_SVM))
        replica_note_change(memory_replica(allocation, placement->home), memory_range(allocation));
}

void reach_end(struct reach *reach, const struct memory_command *command)
{
    const struct unit *unit = command->command.queue->unit;
    if (reach->command) DL_DELETE(reaches, reach);
    if (unit->node->escort) pointers_visit(unit->context, note_change, (void *)command);
}

/* ---- Freeing ---- */

struct freeing {
    cl_mem allocation;
    uint64_t later_id;
};

static bool is_unused(void *argument)
{
    const struct freeing *freeing = argument;
    cl_mem allocation = freeing->allocation;
    const struct reach *reach;
    DL_FOREACH (reaches, reach) {
        cl_event event = reach->command->command.event;
        if (event->object.id > freeing->later_id) break;
        if (event->object.context == allocation->object.context &&
            reach->command->reach & pointer_kind(allocation))
            return false;
    }
    return !storage_users(allocation, 0);
}

void reach_await_users(cl_mem allocation)
{
    client_wait(is_unused, &(struct freeing){allocation, object_reserve_id()});
}
