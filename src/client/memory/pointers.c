#include "client/memory/pointers.h"

#include "client/memory/capacity.h"
#include "client/memory/tracking/twin.h"

#include <search.h>

enum { MOST_ATTEMPTS = 24, FIRST_PADDING = 256 << 10 };

/* What a worker says, and we too, of an address that is taken. */
#define ADDRESS_TAKEN CL_INVALID_HOST_PTR

/* A context's. */
struct allocations {
    void *tree; /* tsearch's */
    unsigned kinds;
};

/* The context's end frees what the program has left. */
static void free_all(void *state)
{
    tdestroy(((struct allocations *)state)->tree, object_drop);
}

static const struct attachment_type allocations_type = {sizeof(struct allocations), free_all};

/* ---- Finding ---- */

/* Allocations are disjoint, so overlapping means equal. */
static int compare(const void *left, const void *right)
{
    const struct _cl_mem *a = left, *b = right;
    uintptr_t a_start = (uintptr_t)a->host_pointer, b_start = (uintptr_t)b->host_pointer;
    return (a_start >= b_start + b->size) - (b_start >= a_start + a->size);
}

cl_mem pointer_find(cl_context context, const void *address)
{
    struct allocations *all = object_attachment(context, &allocations_type);
    if (!all) return NULL;
    struct _cl_mem probe;
    probe.host_pointer = (void *)address;
    probe.size = 1;
    cl_mem *found = tfind(&probe, &all->tree, compare);
    return found ? *found : NULL;
}

cl_mem pointer_find_loosely(cl_context context, const void *address)
{
    cl_mem allocation = pointer_find(context, address);
    return allocation ? allocation : pointer_find(context, (const void *)((uintptr_t)address - 1));
}

bool pointer_is_within(cl_mem allocation, const void *address, size_t size)
{
    return allocation && size <= allocation->size - pointer_offset(allocation, address);
}

unsigned pointer_kinds_in(cl_context context)
{
    const struct allocations *all = object_attachment(context, &allocations_type);
    return all ? all->kinds : 0;
}

struct visitor {
    void (*visit)(cl_mem allocation, void *data);
    void *data;
};

static void visit_node(const void *node, VISIT when, void *data)
{
    const struct visitor *visitor = data;
    if (when == postorder || when == leaf) visitor->visit(*(const cl_mem *)node, visitor->data);
}

void pointers_visit(cl_context context, void (*visit)(cl_mem allocation, void *data), void *data)
{
    const struct allocations *all = object_attachment(context, &allocations_type);
    if (all) twalk_r(all->tree, visit_node, &(struct visitor){visit, data});
}

void pointer_forget(cl_mem allocation)
{
    struct allocations *all = object_attachment(allocation->object.context, &allocations_type);
    tdelete(allocation, &all->tree, compare);
}

/* ---- The units that need an allocation ---- */

bool pointer_kind_suits(enum allocation_kind kind, cl_device_id device)
{
    return device_number(device, kind == ALLOCATION_SVM      ? CL_DEVICE_SVM_CAPABILITIES
                                 : kind == ALLOCATION_DEVICE ? CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
                                 : kind == ALLOCATION_HOST
                                     ? CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                                     : CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
}

/* Natively, the devices of a CPU's driver all see a shared allocation, whatever they claim. */
static bool is_needed_on(const struct pointer_request *request, const struct unit *unit)
{
    const struct driver *named = request->device ? request->device->driver : NULL;
    if (named == unit->driver) return true;
    return pointer_kind_suits(request->kind, unit->first_device) &&
           (!named || (request->kind == ALLOCATION_SHARED && driver_works_in_place(named) &&
                       driver_works_in_place(unit->driver)));
}

static cl_int refuse(cl_context context, const struct problem *why)
{
    log_error("%s", why->text);
    context_notify(context, why->text);
    return CL_OUT_OF_RESOURCES;
}

/* A node's drivers run in one process, where only one of them can have the address. */
static cl_int check_nodes(cl_context context, const struct pointer_request *request)
{
    struct problem why;
    for (struct unit *unit = context->units; unit < context->units + context->unit_count; unit++) {
        for (struct unit *other = context->units; other < unit; other++) {
            if (other->node != unit->node || !is_needed_on(request, unit) || !is_needed_on(request, other))
                continue;
            problem_set(&why,
                        "an allocation needs one address on %s and on %s, but two drivers of node %s cannot "
                        "share one; use a context for each",
                        device_text(other->first_device, CL_DEVICE_NAME),
                        device_text(unit->first_device, CL_DEVICE_NAME), unit->node->name.text);
            return refuse(context, &why);
        }
    }
    return CL_SUCCESS;
}

static cl_int find_decider(struct unit **decider, cl_context context, const struct pointer_request *request)
{
    struct problem why;
    for (struct unit *unit = context->units; unit < context->units + context->unit_count; unit++) {
        if (!is_needed_on(request, unit) || driver_works_in_place(unit->driver)) continue;
        if (*decider) {
            problem_set(&why,
                        "an allocation needs one address on %s of node %s and on %s of node %s, but neither "
                        "driver can be given an address; use a context for each",
                        device_text((*decider)->first_device, CL_DEVICE_NAME), (*decider)->node->name.text,
                        device_text(unit->first_device, CL_DEVICE_NAME), unit->node->name.text);
            return refuse(context, &why);
        }
        *decider = unit;
    }
    return CL_SUCCESS;
}

/* ---- One attempt ---- */

static cl_mem allocation_new(cl_context context, const struct pointer_request *request, struct unit *decider)
{
    cl_mem allocation = memory_new(context, MEMORY_ALLOCATION, request->flags, request->size);
    if (!allocation) return NULL;
    object_give_to_context(allocation);
    allocation->contents.handles = 1;
    allocation->contents.launches_before = context->units->commands.launches;
    if (request->kind & (ALLOCATION_HOST | ALLOCATION_SHARED)) allocation->keeping = KEPT_TRACKED;
    struct placement placement = {request->kind, request->device, request->alignment, decider};
    if (request->kind == ALLOCATION_DEVICE) placement.home = context_unit_of(context, request->device);
    if (request->kind == ALLOCATION_SVM && context->unit_count == 1) placement.home = context->units;
    if (placement_add(allocation, placement)) return allocation;
    object_drop(allocation);
    return NULL;
}

/* The worker gets `padding` more than is needed. */
static cl_int have_driver_decide(struct placement *placement, size_t padding)
{
    cl_mem allocation = placement->allocation;
    struct bytes answer = {0};
    placement->padding = padding;
    const cl_int status = memory_place_and_ask(allocation, placement->decider, &answer);
    void *address = (void *)(uintptr_t)u64s_at(value_in(&answer), 0);
    bytes_free(&answer);
    TRY(status);
    return address && placement_take_address(placement, address) ? CL_SUCCESS : ADDRESS_TAKEN;
}

static cl_int place_on(cl_mem allocation, struct unit *unit)
{
    if (unit != placement_of(allocation)->decider) TRY(memory_place_checked(allocation, unit, WAIT_ALWAYS));
    capacity_note_grant(unit);
    struct twin *twin;
    if (memory_is_tracked(allocation)) return twin_place(&twin, allocation, unit);
    if (unit != placement_of(allocation)->home) return CL_SUCCESS;
    return replica_take_write(memory_replica(allocation, unit), memory_range(allocation))
               ? CL_SUCCESS
               : CL_OUT_OF_HOST_MEMORY;
}

/* A lost node hides no other, and gets the allocation when it is used there. */
static cl_int place_where_needed(cl_mem allocation, const struct pointer_request *request)
{
    cl_context context = allocation->object.context;
    cl_int status = NODE_LOST;
    for (struct unit *unit = context->units; unit < context->units + context->unit_count; unit++)
        if (is_needed_on(request, unit) && !unit_bind(unit)) TRY(status = place_on(allocation, unit));
    return status;
}

/* Growing requests get out of an allocator's arena for small blocks, and past a long run that is taken here.
 */
static cl_int attempt(cl_mem allocation, const struct pointer_request *request, unsigned count)
{
    struct allocations *all = object_attach(allocation->object.context, &allocations_type);
    struct placement *placement = placement_of(allocation);
    if (!all) return CL_OUT_OF_HOST_MEMORY;
    if (placement->decider)
        TRY(have_driver_decide(placement, count ? (size_t)FIRST_PADDING << count / 2 : 0));
    else if (!placement_choose_address(placement, count))
        return ADDRESS_TAKEN;
    TRY(place_where_needed(allocation, request));
    const cl_mem *entry = tsearch(allocation, &all->tree, compare);
    all->kinds |= request->kind;
    return !entry ? CL_OUT_OF_HOST_MEMORY : *entry == allocation ? CL_SUCCESS : ADDRESS_TAKEN;
}

/* What has clashed stays allocated meanwhile, so that a driver offers other addresses. */
cl_int pointer_allocate(void **address, cl_context context, const struct pointer_request *request)
{
    cl_mem clashed[MOST_ATTEMPTS], allocation = NULL;
    struct unit *decider = NULL;
    unsigned count = 0;
    cl_int status = ADDRESS_TAKEN;
    TRY(check_nodes(context, request));
    TRY(find_decider(&decider, context, request));
    for (; status == ADDRESS_TAKEN && count < MOST_ATTEMPTS; count++) {
        allocation = allocation_new(context, request, decider);
        status = allocation ? attempt(allocation, request, count) : CL_OUT_OF_HOST_MEMORY;
        clashed[count] = status && decider ? allocation : NULL;
        if (status && !decider) object_drop(allocation);
    }
    while (count) object_drop(clashed[--count]);
    if (!status) *address = allocation->host_pointer;
    if (status != ADDRESS_TAKEN) return status;
    struct problem why;
    problem_set(&why, "no address for %zu bytes is free both here and on the nodes", request->size);
    return refuse(context, &why);
}
