#include "client/memory/placement.h"

#include <sys/mman.h>
#include <sys/param.h>

enum { ATTEMPTS_PER_ZONE = 3 };

/* The first is free under the usual layouts and ASan; the second with 39 bits of address, and under TSan. */
static const struct range zones[] = {{0x200000000000, 0x280000000000}, {0x2000000000, 0x7000000000}};

/* Addresses are not used again soon, as a worker may not have given the last user up yet. Allocations that
 * are tracked get a half of their own, where one scan covers them. */
static size_t used[COUNT(zones)][2];

struct placement *travellers;

static void destroy_placement(void *state)
{
    struct placement *placement = state;
    struct shadow *shadow = &placement->allocation->contents.shadow;
    if (placement->prev) DL_DELETE(travellers, placement);
    if (placement->mapped_size) munmap(shadow->base, placement->mapped_size);
    shadow->kind = NO_SHADOW;
}

static const struct attachment_type placement_type = {sizeof(struct placement), destroy_placement};

struct placement *placement_add(cl_mem allocation, struct placement placement)
{
    struct placement *added = object_attach(allocation, &placement_type);
    placement.allocation = allocation;
    if (added) *added = placement;
    return added;
}

struct placement *placement_of(cl_mem allocation)
{
    return object_attachment(allocation, &placement_type);
}

void placement_note_travel(cl_mem storage)
{
    struct placement *placement = memory_is_allocation(storage) ? placement_of(storage) : NULL;
    if (placement && placement->home && !placement->prev) DL_APPEND(travellers, placement);
}

/* ---- Addresses ---- */

static void set_address(struct placement *placement, void *address, size_t mapped_size)
{
    cl_mem allocation = placement->allocation;
    allocation->contents.shadow.base = allocation->host_pointer = address;
    allocation->contents.shadow.kind = SHADOW_MAPPED;
    placement->mapped_size = mapped_size;
}

/* The host may not touch a device's allocation, which therefore takes only addresses. */
static bool map_at(struct placement *placement, void *wanted, size_t size)
{
    void *got = mmap(wanted, size, placement->kind == ALLOCATION_DEVICE ? PROT_NONE : PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (got == wanted) set_address(placement, got, size);
    if (got != wanted && got != MAP_FAILED) munmap(got, size);
    return got == wanted;
}

bool placement_choose_address(struct placement *placement, unsigned attempt)
{
    static size_t zone;
    if (attempt && attempt % ATTEMPTS_PER_ZONE == 0) zone = (zone + 1) % COUNT(zones);
    const bool is_tracked = memory_is_tracked(placement->allocation);
    const size_t span = allocation_span(placement->allocation->size), half = range_size(zones[zone]) / 2;
    size_t *offset = &used[zone][is_tracked];
    if (attempt) *offset += half / 37;
    *offset = roundup(*offset, MAX(placement->alignment, SVM_PAGE));
    if (*offset + span > half) *offset = 0;
    void *address = (void *)(zones[zone].start + is_tracked * half + *offset);
    *offset += span;
    return span <= half && map_at(placement, address, span);
}

/* Intel's GPUs give out addresses that no process can have. */
bool placement_take_address(struct placement *placement, void *address)
{
    const bool is_beyond_the_host = (intptr_t)address < 0 && placement->kind == ALLOCATION_DEVICE;
    if (is_beyond_the_host) set_address(placement, address, 0);
    return is_beyond_the_host || map_at(placement, address, roundup(placement->allocation->size, SVM_PAGE));
}

bool placement_allow_maps(const struct placement *placement)
{
    return placement->kind != ALLOCATION_DEVICE ||
           (placement->mapped_size && mprotect(placement->allocation->host_pointer, placement->mapped_size,
                                               PROT_READ | PROT_WRITE) == 0);
}

bool placement_is_addressable(const struct placement *placement, const struct unit *unit)
{
    return unit == placement->decider ||
           (driver_works_in_place(unit->driver) && (!placement->decider || !placement->home));
}

/* ---- Recipes ---- */

void placement_put_recipe(cl_mem storage, const struct unit *unit, struct bytes *out)
{
    const struct placement *placement = placement_of(storage);
    struct wire_make_allocation recipe = {
        id_on(storage, unit), id_on(unit->context, unit), storage->flags,
        storage->size,        ALLOCATION_BUFFER,          .in_place = driver_works_in_place(unit->driver)};
    if (placement) {
        cl_device_id device = placement->device;
        recipe.kind = placement->kind;
        if (unit == placement->decider) recipe.size += placement->padding;
        recipe.alignment = placement->alignment;
        if (!recipe.in_place)
            recipe.device =
                (device && device->driver == unit->driver ? device : unit->first_device)->remote_id;
        if (placement_is_addressable(placement, unit)) recipe.address = (uintptr_t)storage->host_pointer;
    }
    wire_put_make_allocation(out, &recipe);
}
