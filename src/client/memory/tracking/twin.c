#include "client/memory/tracking/twin.h"

static struct twin *twins; /* by id */
static size_t count;

/* A context's. */
static const struct attachment_type allocations_type = {sizeof(struct tracked *)};

bool tracked_any(void)
{
    return count > 0;
}

bool tracked_suits(cl_context context)
{
    for (unsigned i = 0; i < context->unit_count; i++)
        if (driver_works_in_place(context->units[i].driver)) return true;
    return false;
}

struct tracked *tracked_allocations(cl_context context)
{
    struct tracked **list = object_attachment(context, &allocations_type);
    return list ? *list : NULL;
}

/* ---- A storage ---- */

static void stop(void *state)
{
    struct tracked *tracked = state;
    struct twin *twin, *following;
    if (!tracked->storage) return;
    struct tracked **list = object_attachment(tracked->storage->object.context, &allocations_type);
    if (list && tracked->prev) DL_DELETE(*list, tracked);
    page_watch_stop(&tracked->watch);
    LL_FOREACH_SAFE (tracked->twins, twin, following) {
        HASH_DEL(twins, twin);
        ranges_free(&twin->suspects);
        free(twin->pair.twin);
        free(twin);
    }
    tracked->on_workers->parent = NULL;
    object_drop(tracked->on_workers);
    ranges_free(&tracked->touched);
    *tracked = (struct tracked){0};
    count--;
}

static const struct attachment_type tracked_type = {sizeof(struct tracked), stop};

struct tracked *tracked_of(cl_mem storage)
{
    struct tracked *tracked = object_attachment(storage, &tracked_type);
    return tracked && tracked->storage ? tracked : NULL;
}

static void take_write(struct page_watch *watch, struct range offsets)
{
    struct tracked *tracked = CONTAINER_OF(watch, struct tracked, watch);
    struct twin *twin;
    const bool is_noted = changes_suspect(&tracked->touched, offsets);
    LL_FOREACH (tracked->twins, twin)
        if (!is_noted || !changes_suspect(&twin->suspects, offsets)) twin->error = CL_OUT_OF_HOST_MEMORY;
}

/* NULL when memory has run out. */
static struct tracked *start(cl_mem storage)
{
    cl_context context = storage->object.context;
    struct tracked *tracked = object_attach(storage, &tracked_type),
                   **list = object_attach(context, &allocations_type);
    if (!tracked || !list || !(tracked->on_workers = memory_new(context, MEMORY_TWIN, 0, storage->size)))
        return NULL;
    object_give_to_context(tracked->on_workers);
    tracked->on_workers->parent = tracked->storage = storage; /* without a hold, as it is the storage's */
    tracked->watch.written = take_write;
    const uintptr_t address = (uintptr_t)storage->host_pointer;
    page_watch_start(&tracked->watch, (struct range){address, address + storage->size},
                     memory_is_allocation(storage) ? WATCH_PRIVATE : WATCH_FOREIGN);
    if (memory_is_allocation(storage)) DL_APPEND(*list, tracked);
    count++;
    return tracked;
}

void tracked_stop(cl_mem buffer)
{
    struct tracked *tracked = tracked_of(buffer);
    if (tracked) stop(tracked);
}

void tracked_take_copy(cl_mem buffer)
{
    struct tracked *tracked = tracked_of(buffer);
    struct twin *twin;
    uint8_t *copy = blob_copy((struct blob){buffer->host_pointer, buffer->size});
    if (!copy) return; /* by the specification, the memory is ours until the buffer's end */
    buffer->contents.shadow.base = buffer->host_pointer = copy;
    buffer->contents.shadow.kind = SHADOW_ALLOCATED;
    if (!tracked) return;
    LL_FOREACH (tracked->twins, twin) twin->pair.memory = copy;
    page_watch_stop(&tracked->watch);
    page_watch_start(&tracked->watch, (struct range){(uintptr_t)copy, (uintptr_t)copy + buffer->size},
                     WATCH_BLIND);
}

cl_int tracked_give_up(cl_mem storage)
{
    struct contents *contents = &storage->contents;
    struct replica *replica;
    if (!ranges_add(&contents->shadow.initial, memory_range(storage)) ||
        !ranges_add(&contents->written, memory_range(storage)))
        return CL_OUT_OF_HOST_MEMORY;
    tracked_stop(storage);
    LL_FOREACH (storage->replicas, replica) ranges_free(&replica->valid);
    storage->keeping = KEPT_BY_RANGE;
    return CL_SUCCESS;
}

/* ---- Its twins ---- */

struct twin *twin_on(const struct tracked *tracked, const struct unit *unit)
{
    struct twin *twin;
    LL_SEARCH_SCALAR(tracked->twins, twin, unit, unit);
    return twin;
}

struct twin *twin_by_id(uint64_t id)
{
    struct twin *twin;
    HASH_FIND(hh, twins, &id, sizeof id, twin);
    return twin;
}

/* NULL when memory has run out. */
static struct twin *add_twin(struct tracked *tracked, struct unit *unit)
{
    cl_mem storage = tracked->storage;
    struct twin *twin = malloc(sizeof *twin);
    if (!twin) return NULL;
    *twin = (struct twin){
        storage, unit, {storage->host_pointer, NULL, storage->size}, .id = id_on(tracked->on_workers, unit)};
    HASH_ADD(hh, twins, id, sizeof twin->id, twin);
    if (!twin->hh.tbl) {
        free(twin);
        return NULL;
    }
    LL_PREPEND(tracked->twins, twin);
    return twin;
}

/* The worker starts with zeros. Its replicas count as valid so that a move carries them. */
static cl_int begin_with_zeros(struct twin *twin, const struct tracked *tracked, struct replica *of_twin)
{
    const struct range all = memory_range(twin->storage);
    free(twin->pair.twin);
    bool is_noted = (twin->pair.twin = calloc(1, changes_twin_size(all.end))) &&
                    ranges_add(&of_twin->valid, all) &&
                    ranges_add(&memory_replica(twin->storage, twin->unit)->valid, all);
    FOR_EACH_INSIDE (part, &tracked->touched, ((struct range){0, SIZE_MAX}))
        is_noted &= changes_suspect(&twin->suspects, part);
    twin->serial = of_twin->instance.serial;
    return twin->error = is_noted ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_int twin_place(struct twin **twin, cl_mem storage, struct unit *unit)
{
    struct tracked *tracked = tracked_of(storage);
    if (!tracked && !(tracked = start(storage))) return CL_OUT_OF_HOST_MEMORY;
    if (!(*twin = twin_on(tracked, unit)) && !(*twin = add_twin(tracked, unit))) return CL_OUT_OF_HOST_MEMORY;
    struct replica *replica = memory_place(tracked->on_workers, unit);
    if (!replica) return CL_OUT_OF_HOST_MEMORY;
    return (*twin)->serial == replica->instance.serial ? (*twin)->error
                                                       : begin_with_zeros(*twin, tracked, replica);
}

void twin_note_change(const struct twin *twin, struct range range, bool in_memory, bool in_twin)
{
    struct escort *escort = twin->unit->node->escort;
    if (escort && in_memory) escort_handlers.changed(escort, id_on(twin->storage, twin->unit), range);
    if (escort && in_twin) escort_handlers.changed(escort, twin->id, range);
}
