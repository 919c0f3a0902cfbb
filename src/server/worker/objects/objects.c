#include "server/worker/objects/objects.h"

#include "server/worker/objects/parts.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/session.h"

static struct object *table;
static struct bytes hidden; /* devices, which stay as long as the process */

/* Of memory, in the driver or pending. */
static struct {
    pthread_mutex_t lock; /* for `ended` */
    pthread_cond_t ended;
    atomic_size_t count;
    size_t waiters; /* changes only with the role */
} releases = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static struct object *look_up(uint64_t id)
{
    struct object *object;
    HASH_FIND(hh, table, &id, sizeof id, object);
    return object;
}

static bool is_the_clients(uint64_t id)
{
    return id >= ID_STRIDE;
}

void *object_add(uint64_t id, enum kind kind, size_t size, struct object *parent)
{
    if (id == 0 || look_up(id)) session_abort("it used an id twice");
    if (is_the_clients(id)) limits_add_object();
    struct object *object = calloc(1, size);
    if (!object) session_abort("out of memory");
    *object = (struct object){.id = id, .kind = kind, .references = 1, .parent = object_retain(parent)};
    HASH_ADD(hh, table, id, sizeof id, object);
    if (!object->hh.tbl) session_abort("out of memory");
    return object;
}

void objects_hide_devices(void)
{
    struct object *object, *following;
    HASH_ITER (hh, table, object, following) {
        if (is_the_clients(object->id) || object->kind != KIND_DEVICE) continue;
        HASH_DEL(table, object);
        bytes_put(&hidden, &object, sizeof(struct object *));
    }
}

void object_show(struct object *object, uint64_t id)
{
    if (look_up(id)) session_abort("it used an id twice");
    object->id = id;
    HASH_ADD(hh, table, id, sizeof id, object);
    if (!object->hh.tbl) session_abort("out of memory");
}

static cl_int invalid(unsigned kinds)
{
    switch (kinds) {
    case KIND_DEVICE: return CL_INVALID_DEVICE;
    case KIND_CONTEXT: return CL_INVALID_CONTEXT;
    case KIND_QUEUE: return CL_INVALID_COMMAND_QUEUE;
    case KIND_SAMPLER: return CL_INVALID_SAMPLER;
    case KIND_PROGRAM: return CL_INVALID_PROGRAM;
    default: return CL_INVALID_MEM_OBJECT;
    }
}

static void note_found(struct bytes *found, struct object *object)
{
    bytes_put(found, &object, sizeof(struct object *));
    if (found->failed) session_abort("out of memory");
}

void *object_add_unnamed(enum kind kind, size_t size, struct object *parent)
{
    struct object *object = calloc(1, size);
    if (!object) session_abort("out of memory");
    *object = (struct object){.kind = kind, .references = 1, .parent = object_retain(parent)};
    note_found(role_notes(), object);
    return object;
}

void *object_find(uint64_t id, unsigned kinds, cl_int *status)
{
    struct object *object = look_up(id);
    cl_int error = object && object->kind & kinds ? object->error : invalid(kinds);
    if (error) {
        *status = error;
        return NULL;
    }
    struct bytes *found = role_notes();
    if (!found) return object;
    note_found(found, object);
    return object_retain(object);
}

void objects_drop_found(void)
{
    struct bytes *found = role_notes();
    while (found->size) {
        struct object *object;
        found->size -= sizeof(struct object *);
        memcpy(&object, found->data + found->size, sizeof(struct object *));
        object_release(object);
    }
}

void *object_handles(struct blob ids, unsigned kinds, cl_int *status)
{
    void **handles = calloc(u64s_count(ids) + 1, sizeof *handles);
    if (!handles) *status = CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; handles && i < u64s_count(ids); i++) {
        const struct object *object = object_find(u64s_at(ids, i), kinds, status);
        if (!object) {
            free(handles);
            return NULL;
        }
        handles[i] = object->handle;
    }
    return handles;
}

void *object_retain(void *object)
{
    if (object) ((struct object *)object)->references++;
    return object;
}

/* ---- Releasing ---- */

static void release_in_driver(const struct object *object)
{
    if (object->kind & KIND_MEMORY)
        clReleaseMemObject(object->memory);
    else if (object->kind == KIND_SVM && ((const struct memory *)object)->usm)
        ((const struct memory *)object)->usm->free(object->parent->context, object->handle);
    else if (object->kind == KIND_SVM)
        clSVMFree(object->parent->context, object->handle);
    else if (object->kind == KIND_SAMPLER)
        clReleaseSampler(object->sampler);
    else if (object->kind == KIND_PROGRAM)
        clReleaseProgram(object->program);
    else if (object->kind == KIND_QUEUE)
        clReleaseCommandQueue(object->queue);
    else if (object->kind == KIND_CONTEXT)
        clReleaseContext(object->context);
    else if (object->parent)
        part_release(object->device, ((const struct device *)object)->platform);
}

void object_release_handle(struct object *object)
{
    if (object->handle) DRIVER(release_in_driver(object));
    object->handle = NULL;
}

static void count_release(const struct object *object, int change)
{
    if (!(object->kind & (KIND_MEMORY | KIND_SVM))) return;
    releases.count += (size_t)change;
    if (releases.count > 0 || !releases.waiters) return;
    HOLDING(&releases.lock);
    pthread_cond_broadcast(&releases.ended);
}

/* The context that it is part of, or NULL. */
static struct context *context_above(const struct object *object)
{
    do object = object->parent;
    while (object && object->kind != KIND_CONTEXT);
    return (struct context *)object;
}

/* Returns true if that was the last reference. The client's accounts are then settled at once. */
static bool drop_reference(struct object *object)
{
    if (!object || --object->references) return false;
    if (is_the_clients(object->id)) limits_remove_object();
    count_release(object, 1);
    if (object->destroy) object->destroy(object);
    return true;
}

/* Returns its parent, whose reference is now the caller's. */
static struct object *dispose_of(struct object *object)
{
    struct object *parent = object->parent;
    object_release_handle(object);
    count_release(object, -1);
    free(object);
    return parent;
}

static void release_pending(struct context *context)
{
    context->releasing = true;
    for (struct object *object; (object = context->to_release);) {
        context->to_release = object->next_to_release;
        do object = dispose_of(object);
        while (drop_reference(object));
    }
    context->releasing = false;
}

/* A driver may wait for the device before it frees anything. So one thread does all of a context's releases,
 * and a thousand of them do not take a thread each. */
void object_release(void *dropped)
{
    for (struct object *object = dropped; drop_reference(object);) {
        struct context *context = context_above(object);
        if (!context) {
            object = dispose_of(object);
            continue;
        }
        LL_PREPEND2(context->to_release, object, next_to_release);
        if (context->releasing) return;
        object = object_retain(context);
        release_pending(context);
    }
}

bool objects_are_being_released(void)
{
    return releases.count > 0;
}

static void await_releases(void)
{
    HOLDING(&releases.lock);
    while (releases.count) pthread_cond_wait(&releases.ended, &releases.lock);
}

bool objects_await_room(cl_int status, bool *overtakes)
{
    if (status != CL_MEM_OBJECT_ALLOCATION_FAILURE && status != CL_OUT_OF_RESOURCES &&
        status != CL_OUT_OF_HOST_MEMORY)
        return false;
    releases.waiters++;
    struct actor *self = role_suspend();
    if (self) await_releases();
    role_resume(&self);
    releases.waiters--;
    if (!self) return false; /* the role is kept, so no release could end */
    *overtakes = false;
    return true;
}

bool object_remove(uint64_t id)
{
    struct object *object = look_up(id);
    if (!object) return false;
    HASH_DEL(table, object);
    object_release(object);
    return true;
}
