#include "client/memory/map.h"

#include "client/memory/mapping.h"

/* A smaller gap between written bytes costs less than another command. */
enum { SMALLEST_GAP = 256 << 10 };

/* The read of a map, or of a piece of it. */
struct fetch {
    struct transfer transfer;
    uint8_t *landing; /* where its bytes arrive, if some of them must not reach the shadow */
};

struct map {
    struct fetch fetch;
    struct mapping *mapping;
    bool invalidates, is_decided;
};

static struct command *command_of(struct fetch *fetch)
{
    return &fetch->transfer.base.command;
}

static const struct intervals *write_maps_of(const struct place *place)
{
    return &place->memory->storage->contents.shadow.write_maps;
}

bool place_is_mapped_for_writing(const struct place *place)
{
    FOR_EACH_OVERLAPPING (each, write_maps_of(place), place_addresses(place))
        if (mapping_is_open(mapping_of(each)) && places_overlap(place, &mapping_of(each)->place)) return true;
    return false;
}

/* ---- Other maps of the same bytes ---- */

enum sharing { UNSHARED, PARTLY_HELD, WHOLLY_HELD };

/* Returns false unless the other map has all the bytes by the time that this one ends. */
static bool rely_on(const struct mapping *other, const struct mapping *own)
{
    const struct command *earlier = other->map;
    bool is_ahead = earlier && ((const struct map *)earlier)->is_decided &&
                    earlier->queue == own->map->queue && queue_in_order(earlier->queue);
    bool covers = (other->state == MAPPED || is_ahead) && mapping_is_open(other) &&
                  place_is_linear(&other->place) &&
                  range_contains(other->in_shadow.range, own->in_shadow.range);
    if (covers && earlier) dependency_add(own->map, earlier->event, ON_SUCCESS);
    return covers;
}

/* A search would first pass all later maps of the range, which may be many. */
static bool rely_on_previous(const struct mapping *own)
{
    const struct command *command = own->map;
    if (command == command->queue->outstanding || command->prev->operation != command->operation)
        return false;
    const struct mapping *other = ((const struct map *)command->prev)->mapping;
    return other->writes && write_maps_of(&other->place) == write_maps_of(&own->place) && rely_on(other, own);
}

/* Has the map follow the unmaps that are under way, and finds whether other maps for writing are left. */
static enum sharing follow_other_maps(struct map *map)
{
    struct command *command = command_of(&map->fetch);
    const struct mapping *own = map->mapping;
    enum sharing sharing = UNSHARED;
    /* Bytes that are still on their way would land on the program's stores. */
    if (own->writes) payloads_wait_for_filling(command, own->in_shadow.range);
    if (rely_on_previous(own)) return WHOLLY_HELD;
    FOR_EACH_OVERLAPPING (each, write_maps_of(&own->place), own->in_shadow.range) {
        const struct mapping *other = mapping_of(each);
        const struct command *unmap = other->draining;
        if (other == own) continue;
        if (unmap && (unmap->queue != command->queue || !queue_in_order(command->queue)))
            dependency_add(command, unmap->event, ON_END);
        if (unmap) continue;
        if (rely_on(other, own)) return WHOLLY_HELD;
        sharing = PARTLY_HELD;
    }
    return sharing;
}

static bool add_rows(struct ranges *addresses, const struct region *region)
{
    for (size_t at = 0, run; at < region->size; at += run) {
        uintptr_t row = (uintptr_t)region_at(region, at, &run);
        if (!ranges_add(addresses, (struct range){row, row + run})) return false;
    }
    return true;
}

/* Copies what has arrived to wherever the program cannot have stored. */
static cl_int land(const struct fetch *fetch)
{
    const struct place *place = &fetch->transfer.place;
    struct region region = place_in_shadow(place, place->memory->storage->contents.shadow.base);
    struct ranges held = {0};
    bool known = true;
    FOR_EACH_OVERLAPPING (each, write_maps_of(place), region_span(&region))
        if (mapping_of(each)->state == MAPPED) known &= add_rows(&held, &mapping_of(each)->region);
    for (size_t at = 0, run; known && at < region.size; at += run) {
        uintptr_t row = (uintptr_t)region_at(&region, at, &run);
        FOR_EACH_OUTSIDE (part, &held, ((struct range){row, row + run}))
            memcpy((void *)part.start, fetch->landing + at + (part.start - row), range_size(part));
    }
    ranges_free(&held);
    return known ? CL_COMPLETE : CL_OUT_OF_HOST_MEMORY;
}

static cl_int end_landing(struct fetch *fetch, cl_int status)
{
    if (fetch->landing && status == CL_COMPLETE) status = land(fetch);
    free(fetch->landing);
    return status;
}

/* ---- What to fetch ---- */

static struct range first_on_devices(cl_mem storage, struct range within)
{
    const struct contents *contents = &storage->contents;
    if (memory_is_tracked(storage)) return (struct range){0};
    bool is_reachable = memory_is_allocation(storage) && storage->object.context->unit_count == 1 &&
                        storage->replicas->unit->commands.launches != contents->launches_before;
    return is_reachable ? within : ranges_first_inside(&contents->on_devices, within);
}

/* The first bytes that devices have a value for, with those that follow after small gaps. */
static struct range first_piece(cl_mem storage, struct range within)
{
    struct range piece = first_on_devices(storage, within);
    while (!range_empty(piece)) {
        struct range next = first_on_devices(storage, (struct range){piece.end, within.end});
        if (range_empty(next) || next.start - piece.end >= SMALLEST_GAP) break;
        piece.end = next.end;
    }
    return piece;
}

static struct place place_of_piece(const struct place *whole, struct range piece)
{
    return place_linear(whole->memory, piece.start - whole->memory->offset, range_size(piece));
}

static cl_int fetch_place(struct fetch *fetch, const struct place *place, enum sharing sharing)
{
    if (sharing == PARTLY_HELD && !(fetch->landing = malloc(place_size(place)))) return CL_OUT_OF_HOST_MEMORY;
    transfer_set(&fetch->transfer, place, TO_HOST,
                 fetch->landing ? region_linear(fetch->landing, place_size(place))
                                : place_in_shadow(place, place->memory->storage->contents.shadow.base));
    command_of(fetch)->payload.destination = place_addresses(place);
    return CL_SUCCESS;
}

static cl_int end_piece(struct command *command, cl_int status)
{
    return coherence_settle(command, end_landing((struct fetch *)command, status));
}

/* The map's own command then only waits for the pieces. */
static cl_int fetch_in_pieces(struct map *map, struct range rest, enum sharing sharing)
{
    static const struct operation operation = {"transfer", coherence_plan, transfer_encode, end_piece};
    struct command *command = command_of(&map->fetch), *first = NULL;
    const struct place *whole = &map->mapping->place;
    for (struct range piece; !range_empty(piece = first_piece(whole->memory->storage, rest));
         rest.start = piece.end) {
        struct fetch *read = command_new(&operation, sizeof *read, command->queue, CL_COMMAND_READ_BUFFER);
        if (!read) break;
        struct place place = place_of_piece(whole, piece);
        command_of(read)->error = fetch_place(read, &place, sharing);
        if (!first) first = command_of(read);
    }
    command_follow_helpers(command, first);
    return range_empty(first_on_devices(whole->memory->storage, rest)) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int decide_linear(struct map *map, enum sharing sharing)
{
    const struct place *whole = &map->mapping->place;
    cl_mem storage = whole->memory->storage;
    struct range span = place_span(whole);
    struct range piece = first_piece(storage, span);
    if (range_empty(piece)) return CL_SUCCESS;
    if (!range_empty(first_on_devices(storage, (struct range){piece.end, span.end})))
        return fetch_in_pieces(map, span, sharing);
    struct place place = place_of_piece(whole, piece);
    return fetch_place(&map->fetch, &place, sharing);
}

static cl_int decide(struct map *map)
{
    const struct place *place = &map->mapping->place;
    cl_mem storage = place->memory->storage;
    struct range span = memory_is_image(storage) ? memory_range(storage) : place_span(place);
    enum sharing sharing = follow_other_maps(map);
    bool fetches = !map->invalidates && sharing != WHOLLY_HELD;
    map->is_decided = true;
    command_of(&map->fetch)->payload = (struct payload){NO_TRANSFER};
    if (place_is_linear(place)) return fetches ? decide_linear(map, sharing) : CL_SUCCESS;
    if (fetches && !range_empty(first_on_devices(storage, span)))
        return fetch_place(&map->fetch, place, sharing);
    /* Its unmap will need the bytes around it, when the program's memory may be gone. */
    if (map->mapping->writes && ranges_overlap(&storage->contents.shadow.initial, span))
        access_range(&map->fetch.transfer.base, place->memory, READS, span);
    return CL_SUCCESS;
}

/* ---- The operation ---- */

static cl_int prepare_map(struct command *command)
{
    struct map *map = (struct map *)command;
    if (!map->is_decided) TRY(decide(map));
    return coherence_plan(command);
}

static cl_int end_map(struct command *command, cl_int status)
{
    struct map *map = (struct map *)command;
    status = end_landing(&map->fetch, status);
    map->mapping->state = status == CL_COMPLETE ? MAPPED : MAP_FAILED_TO_ARRIVE;
    map->mapping->map = NULL;
    mapping_drop(map->mapping);
    return coherence_settle(command, status);
}

cl_int map_enqueue(void **address, cl_command_queue queue, cl_command_type type, const struct place *place,
                   cl_map_flags flags, cl_int (*wait)(cl_event event, void *data), struct events events)
{
    static const struct operation operation = {"map", prepare_map, transfer_encode, end_map};
    /* With no flag at all, drivers map for both. */
    struct mapping *mapping = mapping_open(place, flags != CL_MAP_READ);
    struct map *map;
    if (!mapping) return CL_MAP_FAILURE;
    cl_int status = COMMAND_OPEN(&map, &operation, queue, type, events);
    if (!status) {
        struct command *command = mapping->map = command_of(&map->fetch);
        map->mapping = mapping_hold(mapping);
        map->invalidates = flags & CL_MAP_WRITE_INVALIDATE_REGION;
        command->payload = (struct payload){TO_HOST, mapping->region};
        access_range(&map->fetch.transfer.base, place->memory, 0, (struct range){0});
        *address = mapping->region.base;
        status = command_close_with(command, wait, NULL, events);
    }
    mapping->is_known = true;
    if (status) mapping_close(mapping);
    return status;
}

bool map_needs_bytes(const struct place *place, cl_map_flags flags)
{
    cl_mem storage = place->memory->storage;
    return !(flags & CL_MAP_WRITE_INVALIDATE_REGION) &&
           !range_empty(first_on_devices(storage, place_span(place)));
}

bool map_can_be_at_once(const struct place *place)
{
    cl_mem storage = place->memory->storage;
    const struct shadow *shadow = &storage->contents.shadow;
    if (memory_is_allocation(storage) || !place_is_linear(place) || shadow->transfers) return false;
    if (!shadow->base) return true;
    const struct range addresses = place_addresses(place);
    return !intervals_overlap(&shadow->read_maps, addresses) &&
           !intervals_overlap(&shadow->write_maps, addresses) && !payloads_expected(addresses);
}

cl_int map_at_once(void **address, const struct place *place, cl_map_flags flags, const void *bytes)
{
    struct mapping *mapping = mapping_open(place, flags != CL_MAP_READ);
    if (!mapping) return CL_MAP_FAILURE;
    if (bytes) memcpy(mapping->region.base, bytes, mapping->region.size);
    mapping->state = MAPPED;
    mapping->is_known = true;
    *address = mapping->region.base;
    return CL_SUCCESS;
}
