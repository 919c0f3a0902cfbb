#include "base/region.h"

#include <string.h>
#include <sys/param.h>

struct region region_strided(const void *base, const size_t extent[3], size_t row_pitch, size_t slice_pitch)
{
    size_t slice = extent[0] * extent[1], size = slice * extent[2];
    if ((extent[1] == 1 || row_pitch == extent[0]) && (extent[2] == 1 || slice_pitch == slice))
        return region_linear(base, size);
    return (struct region){(uint8_t *)base, size, extent[0], extent[1], row_pitch, slice_pitch};
}

static size_t distance_from_base(const struct region *region, size_t offset)
{
    size_t row = offset / region->row_bytes, column = offset % region->row_bytes;
    return row / region->slice_rows * region->slice_pitch + row % region->slice_rows * region->row_pitch +
           column;
}

uint8_t *region_at(const struct region *region, size_t offset, size_t *run)
{
    *run = region->row_bytes - offset % region->row_bytes;
    return region->base + distance_from_base(region, offset);
}

struct range region_span(const struct region *region)
{
    uintptr_t base = (uintptr_t)region->base; /* a place in a buffer has an offset here, which may be 0 */
    if (region->size == 0) return (struct range){0, 0};
    return (struct range){base, base + distance_from_base(region, region->size - 1) + 1};
}

void region_pack(const struct region *region, struct range part, uint8_t *to)
{
    for (size_t at = part.start, run = 0; at < part.end; at += run, to += run) {
        const uint8_t *row = region_at(region, at, &run);
        run = MIN(run, part.end - at);
        memcpy(to, row, run);
    }
}

void region_unpack(const struct region *region, struct range part, const uint8_t *from)
{
    for (size_t at = part.start, run = 0; at < part.end; at += run, from += run) {
        uint8_t *row = region_at(region, at, &run);
        run = MIN(run, part.end - at);
        memcpy(row, from, run);
    }
}
