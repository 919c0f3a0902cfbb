#include "base/ranges.h"

#include <stdlib.h>
#include <string.h>

/* The index of the first item that ends at or after `position`. */
static size_t first_reaching(const struct ranges *set, size_t position)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Replaces the items from `first` up to `last` by `count` others. */
static bool splice(struct ranges *set, size_t first, size_t last, const struct range *others, size_t count)
{
    size_t total = set->count - (last - first) + count;
    if (total > set->capacity) {
        struct range *items = reallocarray(set->items, 2 * total, sizeof *items);
        if (!items) return false;
        set->items = items;
        set->capacity = 2 * total;
    }
    memmove(set->items + first + count, set->items + last, (set->count - last) * sizeof *others);
    memcpy(set->items + first, others, count * sizeof *others);
    set->count = total;
    return true;
}

bool ranges_add(struct ranges *set, struct range range)
{
    if (range_empty(range)) return true;
    size_t first = first_reaching(set, range.start), last = first;
    for (; last < set->count && set->items[last].start <= range.end; last++) {
        if (set->items[last].start < range.start) range.start = set->items[last].start;
        if (set->items[last].end > range.end) range.end = set->items[last].end;
    }
    return splice(set, first, last, &range, 1);
}

bool ranges_remove(struct ranges *set, struct range range)
{
    if (range_empty(range)) return true;
    size_t first = first_reaching(set, range.start + 1), last = first;
    while (last < set->count && set->items[last].start < range.end) last++;
    if (first == last) return true;
    struct range kept[2];
    size_t count = 0;
    if (set->items[first].start < range.start)
        kept[count++] = (struct range){set->items[first].start, range.start};
    if (set->items[last - 1].end > range.end)
        kept[count++] = (struct range){range.end, set->items[last - 1].end};
    return splice(set, first, last, kept, count);
}

struct range ranges_first_inside(const struct ranges *set, struct range within)
{
    size_t index = first_reaching(set, within.start + 1);
    return index < set->count ? range_common(set->items[index], within) : (struct range){0, 0};
}

struct range ranges_first_outside(const struct ranges *set, struct range within)
{
    size_t index = first_reaching(set, within.start + 1);
    if (index < set->count && set->items[index].start <= within.start) within.start = set->items[index++].end;
    if (index < set->count && set->items[index].start < within.end) within.end = set->items[index].start;
    return within;
}

void ranges_free(struct ranges *set)
{
    free(set->items);
    *set = (struct ranges){0};
}
