/* Programs for test_bytes.py. Each run has the same data, but for the word that the number changes. */
#include "guest.h"

enum { BIG = 12 * MIB, MEDIUM = MIB + MIB / 2 + 4, SIDE = 512 };

static cl_uint *noise(uint64_t seed, size_t size)
{
    cl_uint *words = host_zeros(size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        words[i] = (cl_uint)(seed >> 32);
    }
    words[size / sizeof *words / 2] += (cl_uint)number;
    return words;
}

static cl_uint *sparse_counts(size_t size)
{
    cl_uint *words = noise(1, size);
    for (size_t i = 0; i < size / sizeof *words; i++) words[i] = words[i] % 10 == 0;
    return words;
}

static cl_mem upload(const void *data, size_t size, size_t offset)
{
    cl_mem buffer = new_buffer(offset + size);
    OK(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, offset, size, data, NOW, NULL));
    OK(clFinish(cl.queue));
    return buffer;
}

/* Reads a copy that the device has made, of which the client can have none. */
static void expect_on_device(cl_command_queue queue, cl_mem buffer, size_t offset, const void *data,
                             size_t size)
{
    cl_mem copy = new_buffer(size);
    void *got = host_zeros(size);
    OK(clEnqueueCopyBuffer(queue, buffer, copy, offset, 0, size, NOW, NULL));
    OK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, size, got, NOW, NULL));
    assert_bytes(got, data, size);
}

static void round_trip(const void *data, size_t size, size_t offset)
{
    expect_on_device(cl.queue, upload(data, size, offset), offset, data, size);
}

/* One goes on the bulk stream, and one in a message. */
SCENARIO(noise_uploads)
{
    open_devices(1, 0, NULL);
    round_trip(noise(1, BIG), BIG, 100 * number);
    round_trip(noise(2, MEDIUM), MEDIUM, 100 * number);
}

SCENARIO(long_noise_upload)
{
    open_devices(1, 0, NULL);
    upload(noise(5, 64 * MIB), 64 * MIB, 0);
}

SCENARIO(noise_uploads_after_a_pause)
{
    open_devices(1, 0, NULL);
    await_test();
    round_trip(noise(1, BIG), BIG, 0);
    round_trip(noise(2, MEDIUM), MEDIUM, 0);
}

SCENARIO(sparse_uploads)
{
    open_devices(1, 0, NULL);
    round_trip(sparse_counts(BIG), BIG, 0);
    round_trip(sparse_counts(MEDIUM), MEDIUM, 0);
}

SCENARIO(sparse_data_between_nodes)
{
    open_devices(2, 0, NULL);
    const cl_uint *data = sparse_counts(BIG);
    cl_mem moved = new_buffer(BIG);
    OK(clEnqueueCopyBuffer(cl.queue, upload(data, BIG, 0), moved, 0, 0, BIG, NOW, NULL));
    OK(clFinish(cl.queue));
    expect_on_device(cl.queues[1], moved, 0, data, BIG);
}

static void upload_by_image(void)
{
    const size_t origin[3] = {0}, region[] = {SIDE, SIDE, 1}, size = (size_t)SIDE * SIDE * 4;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    void *pixels = noise(3, size);
    cl_mem image = NEW(clCreateImage, cl.context, 0, &format, &shape, NULL), copy = new_buffer(size);
    OK(clEnqueueWriteImage(cl.queue, image, CL_TRUE, origin, region, 0, 0, pixels, NOW, NULL));
    OK(clEnqueueCopyImageToBuffer(cl.queue, image, copy, origin, region, 0, NOW, NULL));
    expect_on_device(cl.queue, copy, 0, pixels, size);
}

static void upload_by_map(void)
{
    const void *data = noise(4, MEDIUM);
    cl_mem buffer = new_buffer(MEDIUM);
    void *mapped = map_buffer(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 0, MEDIUM);
    memcpy(mapped, data, MEDIUM);
    unmap(buffer, mapped);
    expect_on_device(cl.queue, buffer, 0, data, MEDIUM);
}

static void upload_by_creation(cl_mem_flags flags)
{
    void *data = noise(flags, MEDIUM);
    expect_on_device(cl.queue, NEW(clCreateBuffer, cl.context, flags, MEDIUM, data), 0, data, MEDIUM);
}

SCENARIO(uploads_of_every_kind)
{
    open_devices(1, 0, NULL);
    upload_by_image();
    upload_by_map();
    upload_by_creation(CL_MEM_COPY_HOST_PTR);
    upload_by_creation(CL_MEM_USE_HOST_PTR);
}
