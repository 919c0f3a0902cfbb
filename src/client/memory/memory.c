#include "client/memory/memory.h"

#include "client/memory/capacity.h"
#include "client/memory/image.h"
#include "client/memory/placement.h"

static size_t released_storages;

/* What the object has on that unit that no recipe restores, or NULL. */
static const char *obstacle_on(cl_mem memory, const struct unit *unit)
{
    if (memory->keeping == KEPT_ONCE) return "a pipe";
    return memory_is_allocation(memory) && !driver_works_in_place(unit->driver)
               ? "SVM or USM, whose address this driver chooses"
               : NULL;
}

/* ---- Life on the client ---- */

static void destroy_memory(struct object *object)
{
    cl_mem memory = (cl_mem)object;
    struct replica *replica, *following;
    LL_FOREACH_SAFE (memory->replicas, replica, following) {
        instance_release(&replica->instance);
        capacity_refund(replica);
        replica->unit->irreplaceable -= replica->is_irreplaceable;
        replica_free(replica);
    }
    shadow_free(memory);
    ranges_free(&memory->contents.written);
    ranges_free(&memory->contents.on_devices);
    object_drop(memory->parent);
}

cl_mem memory_new(cl_context context, cl_mem_object_type type, cl_mem_flags flags, size_t size)
{
    cl_mem memory = object_new(sizeof *memory, KIND_MEMORY, context, destroy_memory);
    if (!memory) return NULL;
    memory->type = type;
    memory->flags = flags;
    memory->size = size;
    memory->storage = memory;
    memory->element_size = 1;
    return memory;
}

cl_mem memory_new_view(cl_mem parent, cl_mem_object_type type, cl_mem_flags flags, size_t offset, size_t size)
{
    cl_mem view = memory_new(parent->object.context, type, flags, size);
    if (!view) return NULL;
    view->parent = object_hold(parent);
    view->storage = parent->storage;
    view->offset = parent->offset + offset;
    view->host_pointer = parent->host_pointer ? (char *)parent->host_pointer + offset : NULL;
    return view;
}

static void count_out(void *unused)
{
    (void)unused;
    released_storages--;
}

static const struct attachment_type released_mark = {.destroy = count_out};

static void lose_handle(struct object *object)
{
    cl_mem storage = ((cl_mem)object)->storage;
    object->released = NULL;
    if (--storage->contents.handles == 0 && (object->holds > 1 || storage->object.holds > 1) &&
        !object_attachment(storage, &released_mark))
        released_storages += object_attach(storage, &released_mark) != NULL;
}

cl_int memory_finish(cl_mem memory, cl_int status)
{
    TRY(object_finish(memory, status));
    memory->object.released = lose_handle;
    memory->storage->contents.handles++;
    return CL_SUCCESS;
}

bool memory_awaits_release(void)
{
    return released_storages > 0;
}

/* ---- Life on the units ---- */

size_t memory_footprint(cl_mem memory)
{
    const size_t *extent = memory->extent.at;
    if (memory->parent) return 0;
    return memory_is_image(memory) ? extent[0] * extent[1] * extent[2] * memory->element_size : memory->size;
}

static struct bytes *recipe(cl_mem memory, const struct unit *unit, struct bytes *out)
{
    uint64_t id = id_on(memory, unit), context = id_on(unit->context, unit);
    bool is_view = memory->storage != memory;
    cl_mem_flags flags = is_view ? memory->flags & ~(cl_mem_flags)HOST_POINTER_FLAGS : memory->flags;
    if (memory_is_image(memory))
        image_put_recipe(memory, unit, flags, out);
    else if (memory->type == CL_MEM_OBJECT_PIPE)
        WIRE_PUT(out, make_pipe, id, context, flags, (uint32_t)memory->element_size,
                 (uint32_t)memory->extent.at[0]);
    else if (memory->type == MEMORY_TWIN)
        WIRE_PUT(out, make_twin, id, id_on(memory->parent, unit));
    else if (is_view && memory_is_allocation(memory->parent))
        WIRE_PUT(out, make_alias, id, id_on(memory->parent, unit), flags, memory->offset, memory->size);
    else if (is_view)
        WIRE_PUT(out, make_sub_buffer, id, id_on(memory->parent, unit), flags, memory_origin(memory),
                 memory->size);
    else if (memory_is_allocation(memory) ||
             (memory_is_tracked(memory) && driver_works_in_place(unit->driver)))
        placement_put_recipe(memory, unit, out);
    else
        WIRE_PUT(out, make_buffer, id, context, flags, memory->size);
    return out;
}

struct replica *memory_replica(cl_mem memory, const struct unit *unit)
{
    struct replica *replica;
    LL_SEARCH_SCALAR(memory->replicas, replica, unit, unit);
    return replica;
}

static void take_disappearance(struct instance *instance)
{
    struct replica *replica = CONTAINER_OF(instance, struct replica, instance);
    bool took_room = replica->charged;
    capacity_refund(replica);
    if (instance->refused && took_room) capacity_note_refusal(replica->unit);
    replica_give_up_unverified(replica);
    placement_note_travel(replica->memory);
}

static void put_recipe(const struct instance *instance, struct bytes *request)
{
    const struct replica *replica = CONTAINER_OF(instance, struct replica, instance);
    recipe(replica->memory, replica->unit, request);
}

static const char *obstacle(const struct instance *instance)
{
    const struct replica *replica = CONTAINER_OF(instance, struct replica, instance);
    return obstacle_on(replica->memory, replica->unit);
}

static const struct instance_type replica_type = {KIND_MEMORY, put_recipe, NULL, obstacle,
                                                  take_disappearance};

static struct replica *add_replica(cl_mem memory, struct unit *unit)
{
    struct replica *replica = memory_replica(memory, unit);
    if (memory->parent && !memory_place(memory->parent, unit)) return NULL;
    if (!replica) {
        if (!(replica = calloc(1, sizeof *replica))) return NULL;
        replica->instance.type = &replica_type;
        replica->memory = memory;
        replica->unit = unit;
        replica->device = unit->first_device;
        replica->is_irreplaceable = obstacle_on(memory, unit) != NULL;
        if (replica->is_irreplaceable) unit_add_irreplaceable(unit, obstacle_on(memory, unit));
        if (memory->replicas) placement_note_travel(memory);
        LL_PREPEND(memory->replicas, replica);
    }
    ranges_free(&replica->valid);
    ranges_free(&replica->spoilt);
    replica->has_room = false;
    capacity_charge(replica, memory_footprint(memory));
    return replica;
}

struct replica *memory_place(cl_mem memory, struct unit *unit)
{
    struct replica *replica = memory_replica(memory, unit);
    if (replica && (instance_exists(&replica->instance) || node_lost(unit->node))) return replica;
    if ((replica = add_replica(memory, unit)))
        instance_make(&replica->instance, unit->node, id_on(memory, unit),
                      recipe(memory, unit, &(struct bytes){0}));
    return replica;
}

cl_int memory_place_and_ask(cl_mem memory, struct unit *unit, struct bytes *answer)
{
    TRY(unit_bind(unit));
    struct replica *replica = add_replica(memory, unit);
    if (!replica) return CL_OUT_OF_HOST_MEMORY;
    instance_add(&replica->instance, unit->node, id_on(memory, unit));
    return node_ask(unit->node, recipe(memory, unit, &(struct bytes){0}), answer);
}

cl_int memory_place_checked(cl_mem memory, struct unit *unit, enum verdict_wait wait)
{
    TRY(unit_bind(unit));
    struct replica *replica = memory_replica(memory, unit);
    if (replica && instance_exists(&replica->instance)) return CL_SUCCESS;
    if (!(replica = add_replica(memory, unit))) return CL_OUT_OF_HOST_MEMORY;
    struct bytes *request = recipe(memory, unit, &(struct bytes){0});
    uint64_t id = id_on(memory, unit);
    return wait == WAIT_ALWAYS ? instance_make_and_wait(&replica->instance, unit->node, id, request)
                               : unit_make_checked(unit, &replica->instance, id, request);
}
