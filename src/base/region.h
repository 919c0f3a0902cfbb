/* Memory that is laid out in rows and slices, seen as the packed run of bytes that travels. */
#pragma once

#include "base/ranges.h"

#include <stdint.h>

struct region {
    uint8_t *base;
    size_t size;                   /* of all rows together */
    size_t row_bytes, slice_rows;  /* what a row holds, and how many rows a slice has */
    size_t row_pitch, slice_pitch; /* from the start of one to the start of the next */
};

static inline struct region region_linear(const void *base, size_t size)
{
    return (struct region){(uint8_t *)base, size, size, 1, size, size};
}

/* `extent` is in bytes, rows and slices. Rows without gaps between them become one. */
struct region region_strided(const void *base, const size_t extent[3], size_t row_pitch, size_t slice_pitch);

/* The address of the packed byte `offset`. Sets `run` to the bytes that follow it without a gap. */
uint8_t *region_at(const struct region *region, size_t offset, size_t *run);

/* The addresses from the region's first byte to its last. */
struct range region_span(const struct region *region);

/* Copy the packed bytes `part` out of the region, or into it. */
void region_pack(const struct region *region, struct range part, uint8_t *to);
void region_unpack(const struct region *region, struct range part, const uint8_t *from);
