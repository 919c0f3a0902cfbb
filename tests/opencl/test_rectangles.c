/* Rectangular transfers, which must leave the bytes between rows and slices alone. */
#include "fixture.h"

static const size_t regions[][3] = {{1, 1, 1},      {7, 5, 3},     {512, 512, 1},
                                    {1021, 301, 7}, {3, 20011, 5}, {300007, 2, 1}};

struct side {
    struct layout layout;
    size_t size;
    void *bytes;
};

static struct side padded_side(const size_t region[3], size_t padding)
{
    size_t row_pitch = region[0] + 2 * padding;
    size_t slice_pitch = row_pitch * (region[1] + 2 * padding);
    size_t size = slice_pitch * (region[2] + (padding ? 1 : 0));
    return (struct side){
        {{padding, padding, padding ? 1 : 0}, row_pitch, slice_pitch}, size, host_noise(size)};
}

#define PITCHES(side) (side).layout.row_pitch, (side).layout.slice_pitch

static void check_write(const size_t region[3], cl_bool blocking)
{
    struct side device = padded_side(region, 1);
    struct side host = padded_side(region, 2);
    cl_mem buffer = buffer_with(device.bytes, device.size);
    OK(clEnqueueWriteBufferRect(cl.queue, buffer, blocking, device.layout.origin, host.layout.origin, region,
                                PITCHES(device), PITCHES(host), host.bytes, NO_EVENTS));
    copy_box(device.bytes, device.layout, host.bytes, host.layout, region);
    assert_contents(buffer, device.bytes);
}

static void check_read(const size_t region[3], cl_bool blocking)
{
    struct side device = padded_side(region, 2);
    struct side host = padded_side(region, 1);
    void *actual = host_copy(host.bytes, host.size);
    OK(clEnqueueReadBufferRect(cl.queue, buffer_with(device.bytes, device.size), blocking,
                               device.layout.origin, host.layout.origin, region, PITCHES(device),
                               PITCHES(host), actual, NO_EVENTS));
    if (!blocking) OK(clFinish(cl.queue));
    copy_box(host.bytes, host.layout, device.bytes, device.layout, region);
    assert_bytes(actual, host.bytes, host.size);
}

TEST(writes_follow_both_pitches)
{
    for (size_t i = 0; i < COUNT(regions); i++) {
        check_write(regions[i], CL_TRUE);
        check_write(regions[i], CL_FALSE);
    }
}

TEST(reads_follow_both_pitches)
{
    for (size_t i = 0; i < COUNT(regions); i++) {
        check_read(regions[i], CL_TRUE);
        check_read(regions[i], CL_FALSE);
    }
}

TEST(copies_follow_both_pitches)
{
    for (size_t i = 0; i < COUNT(regions); i++) {
        struct side from = padded_side(regions[i], 1);
        struct side to = padded_side(regions[i], 2);
        cl_mem target = buffer_with(to.bytes, to.size);
        OK(clEnqueueCopyBufferRect(cl.queue, buffer_with(from.bytes, from.size), target, from.layout.origin,
                                   to.layout.origin, regions[i], PITCHES(from), PITCHES(to), NO_EVENTS));
        copy_box(to.bytes, to.layout, from.bytes, from.layout, regions[i]);
        assert_contents(target, to.bytes);
    }
}

TEST(zero_pitches_mean_tightly_packed)
{
    for (size_t i = 0; i < COUNT(regions); i++) {
        struct side packed = padded_side(regions[i], 0);
        cl_mem buffer = new_buffer(packed.size);
        OK(clEnqueueWriteBufferRect(cl.queue, buffer, CL_TRUE, ORIGIN, ORIGIN, regions[i], 0, 0, 0, 0,
                                    packed.bytes, NO_EVENTS));
        assert_contents(buffer, packed.bytes);
    }
}

TEST(interleaved_rectangles_of_one_buffer_do_not_overlap)
{
    uint8_t *model = host_noise(64);
    cl_mem buffer = buffer_with(model, 64);
    OK(clEnqueueCopyBufferRect(cl.queue, buffer, buffer, ORIGIN, XYZ(4, 0, 0), XYZ(4, 8, 1), 8, 0, 8, 0,
                               NO_EVENTS));
    copy_box(model, (struct layout){{4, 0, 0}, 8, 0}, model, (struct layout){{0}, 8, 0}, XYZ(4, 8, 1));
    assert_contents(buffer, model);
    FAILS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(cl.queue, buffer, buffer, ORIGIN, XYZ(3, 0, 0),
                                                       XYZ(4, 8, 1), 8, 0, 8, 0, NO_EVENTS));
}

static cl_int read_rectangle(const size_t origin[3], const size_t region[3], size_t row_pitch,
                             size_t slice_pitch)
{
    return clEnqueueReadBufferRect(cl.queue, new_buffer(64), CL_TRUE, origin, ORIGIN, region, row_pitch,
                                   slice_pitch, 0, 0, host_zeros(KIB), NO_EVENTS);
}

TEST(bad_rectangles_are_refused)
{
    FAILS(CL_INVALID_VALUE, read_rectangle(ORIGIN, XYZ(4, 0, 1), 0, 0));
    FAILS(CL_INVALID_VALUE, read_rectangle(ORIGIN, XYZ(4, 2, 1), 3, 0));
    FAILS(CL_INVALID_VALUE, read_rectangle(ORIGIN, XYZ(4, 2, 2), 4, 7));
    FAILS(CL_INVALID_VALUE, read_rectangle(XYZ(0, 7, 0), XYZ(8, 2, 1), 8, 0));
}
