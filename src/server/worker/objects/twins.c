#include "server/worker/objects/twins.h"

#include "base/page_watch.h"
#include "server/worker/objects/mapped.h"
#include "server/worker/objects/memory.h"
#include "server/worker/session/session.h"
#include "wire/changes.h"

#include <sys/param.h>

/* Nothing else is served while we compare. */
enum { MOST_LOOKED_AT = 128 << 20 };

struct twin {
    struct memory memory; /* its parent is the allocation */
    struct twinned pair;
    struct page_watch watch;
    struct ranges suspects;
    bool is_scanned; /* on this worker, to which a client may have moved in the midst of collecting */
    struct twin *prev, *next;
};

static struct twin *twins;

static const struct object *context_of(const struct twin *twin)
{
    return twin->memory.object.parent->parent;
}

static struct range whole(const struct twin *twin)
{
    return (struct range){0, twin->pair.size};
}

static void suspect(struct page_watch *watch, struct range offsets)
{
    if (!changes_suspect(&CONTAINER_OF(watch, struct twin, watch)->suspects, offsets))
        session_abort("out of memory");
}

/* ---- Life ---- */

static void destroy_twin(struct object *object)
{
    struct twin *twin = (struct twin *)object;
    page_watch_stop(&twin->watch);
    ranges_free(&twin->suspects);
    DL_DELETE(twins, twin);
    if (!object->handle) mapped_free(&twin->memory);
}

static cl_int start(struct twin *twin)
{
    struct memory *allocation = (struct memory *)twin->memory.object.parent;
    if (!allocation->awaits_twin) return CL_INVALID_MEM_OBJECT;
    allocation->awaits_twin = false;
    TRY(mapped_reserve(&twin->memory, allocation->size, 0));
    const uintptr_t address = (uintptr_t)allocation->address;
    twin->pair = (struct twinned){allocation->address, twin->memory.address, allocation->size};
    twin->watch.written = suspect;
    page_watch_start(&twin->watch, (struct range){address, address + allocation->size},
                     allocation->object.kind == KIND_SVM ? WATCH_BLIND : WATCH_PRIVATE);
    twin->memory.object.destroy = destroy_twin;
    DL_APPEND(twins, twin);
    return CL_SUCCESS;
}

cl_int twin_make(uint64_t id, uint64_t allocation)
{
    struct object *object =
        &memory_add(id, KIND_BUFFER, sizeof(struct twin), allocation, KIND_BUFFER | KIND_SVM)->object;
    return object->error ? object->error : (object->error = start((struct twin *)object));
}

static cl_int find(uint64_t id, struct twin **twin)
{
    cl_int status = CL_INVALID_MEM_OBJECT;
    *twin = object_find(id, KIND_BUFFER, &status);
    return *twin && (*twin)->memory.object.destroy == destroy_twin ? CL_SUCCESS : status;
}

/* With the role, so that no other thread makes one too. */
cl_int twin_expose(struct memory *memory)
{
    if (memory->object.destroy != destroy_twin) return CL_INVALID_MEM_OBJECT;
    return mapped_make_buffer(memory, context_of((struct twin *)memory)->context, CL_MEM_READ_WRITE);
}

/* ---- Changes ---- */

cl_int twin_patch(const struct wire_changes *changes)
{
    struct twin *twin;
    TRY(find(changes->twin, &twin));
    return changes_apply(&twin->pair, changes->bytes) ? CL_SUCCESS : CL_INVALID_VALUE;
}

static void scan_context(const struct object *context, bool all)
{
    struct page_scan scan = {0};
    struct twin *twin;
    DL_FOREACH (twins, twin) {
        if (context_of(twin) != context || (twin->is_scanned && !all)) continue;
        page_scan_add(&scan, &twin->watch, whole(twin));
        twin->is_scanned = true;
    }
    page_scan_finish(&scan);
}

/* Appends changes*. Returns whether suspects are left. */
static bool put_changes(const struct object *context, size_t enough, struct bytes *out)
{
    static struct bytes found;
    struct twin *twin;
    size_t looked_at = 0;
    DL_FOREACH (twins, twin) {
        if (context_of(twin) != context || !twin->suspects.tree) continue;
        if (out->size >= enough || looked_at >= MOST_LOOKED_AT) return true;
        found.size = 0;
        looked_at += changes_find(&twin->pair, &twin->suspects, whole(twin), enough - out->size, &found);
        if (found.size) WIRE_PUT(out, changes, twin->memory.object.id, bytes_blob(&found));
        if (found.failed || out->failed) session_abort("out of memory");
        if (twin->suspects.tree) return true;
    }
    return false;
}

void twins_collect(const struct object *context, const struct wire_collect *asked, struct bytes *out)
{
    WIRE_PUT(out, collected, false);
    if (out->failed) session_abort("out of memory");
    const size_t header = out->size;
    scan_context(context, asked->scans);
    const uint32_t has_more = put_changes(context, header + 1 + MIN(asked->enough, LARGEST_CHANGES), out);
    memcpy(out->data + header - sizeof has_more, &has_more, sizeof has_more);
}

/* ---- Replays ---- */

static bool has_other_changes(const struct object *context)
{
    struct bytes found = {0};
    scan_context(context, true);
    while (put_changes(context, 1, &found) && !found.size) continue;
    const bool has_any = found.size > 0;
    bytes_free(&found);
    return has_any;
}

/* The client may have released an allocation while its changes were on their way. */
cl_int twins_agree(const struct wire_agree *asked)
{
    cl_int status = CL_SUCCESS;
    const struct object *context = object_find(asked->context, KIND_CONTEXT, &status);
    struct cursor in = cursor_over(asked->collected);
    struct twin *twin;
    TRY(status);
    wire_get_collected(&in, &(struct wire_collected){0});
    for (struct wire_changes changes; wire_get_changes(&in, &changes);) {
        if (find(changes.twin, &twin)) continue;
        if (!changes_assume(&twin->pair, changes.bytes)) return CL_INVALID_VALUE;
        if (asked->check >= CHECK_BYTES && !changes_hold(&twin->pair, changes.bytes)) return REPLAY_DIFFERS;
        suspect(&twin->watch, range_common(changes_hull(changes.bytes), whole(twin)));
    }
    DL_FOREACH (twins, twin) twin->is_scanned = false;
    return asked->check == CHECK_ALL && has_other_changes(context) ? REPLAY_DIFFERS : CL_SUCCESS;
}
