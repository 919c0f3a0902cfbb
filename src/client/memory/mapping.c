#include "client/memory/mapping.h"

/* An object's open mappings, by their first address. */
struct open_mappings {
    struct intervals by_kind[2]; /* for reading only, and for writing */
    bool has_uneven_writers;     /* of different sizes at one address, or has had since it last had none */
};

static struct mapping *open_mapping_of(struct interval *open)
{
    return open ? CONTAINER_OF(open, struct mapping, open) : NULL;
}

static struct range first_byte(const void *address)
{
    return (struct range){(uintptr_t)address, (uintptr_t)address + 1};
}

static struct intervals *shadow_set(const struct mapping *mapping)
{
    struct shadow *shadow = &mapping->place.memory->storage->contents.shadow;
    return mapping->writes ? &shadow->write_maps : &shadow->read_maps;
}

struct range place_addresses(const struct place *place)
{
    struct region region = place_in_shadow(place, place->memory->storage->contents.shadow.base);
    return region_span(&region);
}

struct mapping *mapping_hold(struct mapping *mapping)
{
    if (mapping) mapping->holds++;
    return mapping;
}

static void destroy(struct mapping *mapping)
{
    intervals_remove(shadow_set(mapping), &mapping->in_shadow);
    free(mapping->twin);
    free(mapping);
}

void mapping_drop(struct mapping *mapping)
{
    if (!mapping || --mapping->holds) return;
    cl_mem storage = mapping->place.memory->storage;
    struct range addresses = mapping->in_shadow.range;
    destroy(mapping);
    shadow_leave(storage, addresses);
}

/* Commands keep the object alive, so none is left. */
static void forget_all(void *state)
{
    struct open_mappings *all = state;
    for (size_t i = 0; i < COUNT(all->by_kind); i++) {
        for (struct mapping *mapping; (mapping = open_mapping_of(all->by_kind[i].root)); destroy(mapping))
            intervals_remove(&all->by_kind[i], &mapping->open);
    }
}

static const struct attachment_type open_mappings = {sizeof(struct open_mappings), forget_all};

static void add_open(struct open_mappings *all, struct mapping *mapping)
{
    struct intervals *set = &all->by_kind[mapping->writes];
    struct range address = first_byte(mapping->region.base);
    if (mapping->writes) {
        const struct mapping *other = open_mapping_of(intervals_next(set, address, NULL));
        if (!set->root) all->has_uneven_writers = false;
        if (other && other->region.size != mapping->region.size) all->has_uneven_writers = true;
    }
    intervals_add(set, &mapping->open, address);
}

struct mapping *mapping_open(const struct place *place, bool writes)
{
    cl_mem storage = place->memory->storage;
    struct shadow *shadow = &storage->contents.shadow;
    bool is_new = !shadow->base;
    struct open_mappings *all = shadow_make(storage) ? object_attach(place->memory, &open_mappings) : NULL;
    /* Bytes that were never written are not fetched, and must not show what the heap had there. */
    if (is_new && shadow->kind == SHADOW_ALLOCATED) memset(shadow->base, 0, storage->size);
    struct mapping *mapping = all ? malloc(sizeof *mapping) : NULL;
    if (!mapping) return NULL;
    *mapping = (struct mapping){*place, place_in_shadow(place, shadow->base), writes, .holds = 1};
    shadow->was_mapped = true;
    place->memory->map_count++;
    shadow_use(storage, region_span(&mapping->region));
    intervals_add(shadow_set(mapping), &mapping->in_shadow, region_span(&mapping->region));
    add_open(all, mapping);
    return mapping;
}

void mapping_close(struct mapping *mapping)
{
    struct open_mappings *all = object_attachment(mapping->place.memory, &open_mappings);
    intervals_remove(&all->by_kind[mapping->writes], &mapping->open);
    mapping->place.memory->map_count--;
    mapping_drop(mapping);
}

static struct mapping *known_reader(const struct open_mappings *all, const void *address)
{
    FOR_EACH_OVERLAPPING (each, &all->by_kind[false], first_byte(address))
        if (open_mapping_of(each)->is_known) return open_mapping_of(each);
    return NULL;
}

struct unmapping mappings_find(cl_mem memory, const void *address)
{
    const struct open_mappings *all = object_attachment(memory, &open_mappings);
    struct mapping *widest = NULL, *narrowest = NULL;
    if (!all) return (struct unmapping){0};
    FOR_EACH_OVERLAPPING (each, &all->by_kind[true], first_byte(address)) {
        struct mapping *writer = open_mapping_of(each);
        if (!writer->is_known) continue;
        if (!widest || writer->region.size > widest->region.size) widest = writer;
        if (!narrowest || writer->region.size < narrowest->region.size) narrowest = writer;
        if (!all->has_uneven_writers) break;
    }
    struct mapping *reader = known_reader(all, address);
    return (struct unmapping){reader ? reader : narrowest, widest};
}
