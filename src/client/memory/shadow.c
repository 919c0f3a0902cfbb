#include "client/memory/shadow.h"

#include "client/memory/object.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SHADOW_ALIGNMENT = 4096,
    LARGE_SHADOW = 2 << 20, /* from here on, untouched pages cost nothing, and the others are huge */
    HUGE_PAGE = 2 << 20,
    RESERVE = 64 << 20,
};

/* The addresses of one shadow that have been used, and may be given back. */
struct idle {
    cl_mem storage;
    struct ranges addresses;
    size_t size;
    struct idle *prev, *next;
};

static struct idle *reserve; /* the least recently used first */
static size_t reserve_size;

uint8_t *shadow_make(cl_mem storage)
{
    struct shadow *shadow = &storage->contents.shadow;
    void *made = NULL;
    if (shadow->base) return shadow->base;
    if (storage->size < LARGE_SHADOW) {
        if (posix_memalign(&made, storage->size < SHADOW_ALIGNMENT ? 512 : SHADOW_ALIGNMENT, storage->size))
            return NULL;
        shadow->kind = SHADOW_ALLOCATED;
    } else {
        made = mmap(NULL, storage->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                    -1, 0);
        if (made == MAP_FAILED) return NULL;
        madvise(made, storage->size, MADV_HUGEPAGE);
        shadow->kind = SHADOW_MAPPED;
    }
    return shadow->base = made;
}

void shadow_free(cl_mem storage)
{
    struct shadow *shadow = &storage->contents.shadow;
    if (shadow->kind == SHADOW_ALLOCATED) free(shadow->base);
    if (shadow->kind == SHADOW_MAPPED) munmap(shadow->base, storage->size);
    ranges_free(&shadow->initial);
    *shadow = (struct shadow){0};
}

/* ---- Giving pages back ---- */

static struct range addresses_of(const struct shadow *shadow, struct range range)
{
    return (struct range){(uintptr_t)shadow->base + range.start, (uintptr_t)shadow->base + range.end};
}

/* The first addresses of `within` that a map or initial data needs, or else an empty range at its end. */
static struct range first_needed(const struct shadow *shadow, struct range within)
{
    uintptr_t base = (uintptr_t)shadow->base;
    struct range needed = {within.end, within.end};
    struct range initial =
        ranges_first_inside(&shadow->initial, (struct range){within.start - base, within.end - base});
    if (!range_empty(initial)) needed = addresses_of(shadow, initial);
    const struct intervals *sets[] = {&shadow->read_maps, &shadow->write_maps};
    for (size_t i = 0; i < COUNT(sets); i++) {
        const struct interval *map = intervals_next(sets[i], within, NULL);
        if (map && map->range.start < needed.start) needed = map->range;
    }
    return needed;
}

static void discard_pages(cl_mem storage, struct range addresses)
{
    const struct shadow *shadow = &storage->contents.shadow;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    addresses = (struct range){addresses.start / page * page, roundup(addresses.end, page)};
    addresses = range_common(addresses, addresses_of(shadow, memory_range(storage)));
    while (!range_empty(addresses)) {
        struct range needed = first_needed(shadow, addresses);
        struct range pages = {roundup(addresses.start, page), needed.start / page * page};
        if (!range_empty(pages)) madvise((void *)pages.start, range_size(pages), MADV_DONTNEED);
        addresses.start = needed.end;
    }
}

static void leave_reserve(void *state)
{
    struct idle *idle = state;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a successor
    if (idle->prev) DL_DELETE(reserve, idle);
    reserve_size -= idle->size;
    ranges_free(&idle->addresses);
    *idle = (struct idle){0};
}

static const struct attachment_type idle_pages = {sizeof(struct idle), leave_reserve};

static void give_back(struct idle *idle)
{
    FOR_EACH_INSIDE (part, &idle->addresses, ((struct range){0, SIZE_MAX}))
        discard_pages(idle->storage, part);
    leave_reserve(idle);
}

static void shrink_reserve(struct idle *newest)
{
    struct idle *idle, *following;
    /* One that cannot fit must not push out those that do. */
    for (idle = newest->size > RESERVE ? newest : reserve; idle && reserve_size > RESERVE; idle = following) {
        following = idle->next;
        if (!idle->storage->contents.shadow.transfers) give_back(idle);
    }
}

static size_t size_inside(const struct ranges *set, struct range within)
{
    size_t size = 0;
    FOR_EACH_INSIDE (part, set, within) size += range_size(part);
    return size;
}

void shadow_use(cl_mem storage, struct range addresses)
{
    struct idle *idle = object_attachment(storage, &idle_pages);
    size_t size = idle ? size_inside(&idle->addresses, addresses) : 0;
    if (!size || !ranges_remove(&idle->addresses, addresses)) return;
    idle->size -= size;
    reserve_size -= size;
}

/* A store to one byte may have brought in a whole huge page. */
static struct range pages_behind(cl_mem storage, struct range addresses)
{
    const struct shadow *shadow = &storage->contents.shadow;
    if (shadow->kind != SHADOW_MAPPED) return addresses;
    struct range pages = {addresses.start / HUGE_PAGE * HUGE_PAGE, roundup(addresses.end, HUGE_PAGE)};
    return range_common(pages, addresses_of(shadow, memory_range(storage)));
}

void shadow_leave(cl_mem storage, struct range addresses)
{
    const struct shadow *shadow = &storage->contents.shadow;
    if (shadow->kind == NO_SHADOW || shadow->kind == SHADOW_BORROWED || memory_is_tracked(storage)) return;
    if (!memory_is_allocation(storage) && !shadow->was_mapped && !shadow->transfers &&
        !shadow->initial.tree) {
        struct idle *idle = object_attachment(storage, &idle_pages);
        if (idle) leave_reserve(idle);
        shadow_free(storage);
        return;
    }
    addresses = pages_behind(storage, addresses);
    struct idle *idle = storage->size >= SHADOW_ALIGNMENT ? object_attach(storage, &idle_pages) : NULL;
    size_t added = idle ? range_size(addresses) - size_inside(&idle->addresses, addresses) : 0;
    if (!idle || !ranges_add(&idle->addresses, addresses)) return;
    if (idle->prev) DL_DELETE(reserve, idle);
    DL_APPEND(reserve, idle);
    idle->storage = storage;
    idle->size += added;
    reserve_size += added;
    if (reserve_size > RESERVE) shrink_reserve(idle);
}

bool shadow_forget_initial(cl_mem storage, struct range range)
{
    struct shadow *shadow = &storage->contents.shadow;
    if (!ranges_overlap(&shadow->initial, range)) return true;
    if (!ranges_remove(&shadow->initial, range)) return false;
    shadow_leave(storage, addresses_of(shadow, range));
    return true;
}
