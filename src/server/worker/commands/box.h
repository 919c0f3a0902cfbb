/* The part of a memory object that an operation names, and reading or writing it. */
#pragma once

#include "server/worker/objects/objects.h"

/* The arguments that all enqueue calls share. */
struct enqueue {
    cl_command_queue queue;
    const struct device *device;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
};

#define EVENTS(how) (how)->wait_count, (how)->wait_count ? (how)->waits : NULL, (how)->event

/* A box in a buffer, an image or an SVM allocation. */
struct box {
    struct memory *memory;
    struct vec3 origin, extent;
    size_t row_pitch, slice_pitch; /* of a buffer */
    size_t size;                   /* in bytes, packed */
};

/* Decodes a `place` or a `variable`. */
cl_int box_decode(struct cursor *in, struct vec3 extent, struct box *box);
/* Decodes a `read` or `write` with its place. */
cl_int box_decode_transfer(struct cursor *in, struct box *box);

static inline bool box_is_linear(const struct box *box)
{
    return box->extent.at[1] == 1 && box->extent.at[2] == 1;
}

/* The offset of a buffer's box. */
static inline size_t box_offset(const struct box *box)
{
    return box->origin.at[0] + box->origin.at[1] * box->row_pitch + box->origin.at[2] * box->slice_pitch;
}

static inline uint8_t *box_svm_address(const struct box *box)
{
    return box->memory->address + box_offset(box);
}

/* Between a box and packed memory of ours. These only call the driver. */
cl_int box_read(const struct enqueue *how, const struct box *box, void *to);
cl_int box_write(const struct enqueue *how, const struct box *box, const void *from);
