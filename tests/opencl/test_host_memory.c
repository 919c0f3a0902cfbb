/* A CPU works in the memory of a CL_MEM_USE_HOST_PTR buffer, and programs rely on that in place of maps. */
#include "fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#define SPAN (256 * KIB) /* enough to be worth the kernel's write tracking */

static cl_uint *mapped_words(int kind)
{
    const cl_device_type type = DEVICE_INFO(cl_device_type, CL_DEVICE_TYPE);
    require((type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU, "a CPU");
    cl_uint *words = mmap(NULL, SPAN, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
    EXPECT(words != MAP_FAILED);
    return words;
}

static void CL_CALLBACK unmap_words(cl_mem buffer, void *words)
{
    (void)buffer;
    munmap(words, SPAN);
}

static cl_mem buffer_on(void *address, size_t size)
{
    return NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, size, address);
}

/* The memory goes with the buffer. */
static cl_mem owner_of(cl_uint *words)
{
    cl_mem buffer = buffer_on(words, SPAN);
    OK(clSetMemObjectDestructorCallback(buffer, unmap_words, words));
    return buffer;
}

TEST(the_host_and_kernels_take_turns_with_no_map)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    cl_mem buffer = owner_of(words);
    for (cl_uint turn = 0; turn < 3; turn++) {
        words[1] = 5;
        wait_for(advance(cl.queue, buffer, turn, NULL));
        assert_int_equal(words[1], 15 + turn);
    }
    assert_int_equal(words[0], 5);
}

TEST(a_system_call_reads_into_it)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    cl_mem buffer = owner_of(words);
    int ends[2];
    wait_for(advance(cl.queue, buffer, 1, NULL));
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], &(cl_uint){7}, sizeof *words), sizeof *words);
    assert_int_equal(read(ends[0], words, sizeof *words), sizeof *words);
    close(ends[0]), close(ends[1]);
    wait_for(advance(cl.queue, buffer, 1, NULL));
    assert_int_equal(words[0], 22);
}

TEST(writes_through_another_mapping_count)
{
    cl_uint *words = mapped_words(MAP_SHARED), *alias = mremap(words, 0, SPAN, MREMAP_MAYMOVE);
    cl_mem buffer = owner_of(words);
    wait_for(advance(cl.queue, buffer, 1, NULL));
    EXPECT(alias != MAP_FAILED);
    alias[0] = 7;
    wait_for(advance(cl.queue, buffer, 1, NULL));
    assert_int_equal(alias[0], 22);
    munmap(alias, SPAN);
}

TEST(pages_that_were_given_back_are_zero)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    cl_mem buffer = owner_of(words);
    for (int turn = 0; turn < 2; turn++) wait_for(advance(cl.queue, buffer, 1, NULL));
    wait_for(advance(cl.queue, sub_buffer(buffer, 0, 0, WORD_BYTES), 0, NULL));
    assert_int_equal(madvise(words, SPAN, MADV_DONTNEED), 0);
    wait_for(advance(cl.queue, buffer, 1, NULL));
    assert_int_equal(words[0], 1);
}

TEST(the_host_works_beside_a_kernels_sub_buffer)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    const size_t origin = sub_buffer_alignment(), first = origin / sizeof *words;
    cl_mem buffer = owner_of(words);
    words[first] = 2;
    cl_event event = advance(cl.queue, sub_buffer(buffer, 0, origin, WORD_BYTES), 1, NULL);
    OK(clFlush(cl.queue));
    words[0] = 9;
    wait_for(event);
    assert_int_equal(words[first], 7);
    wait_for(advance(cl.queue, buffer, 1, NULL));
    assert_int_equal(words[0], 28);
}

TEST(buffers_on_the_same_memory_take_turns)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    cl_mem first = owner_of(words), second = buffer_on(words, SPAN);
    for (int turn = 0; turn < 2; turn++) {
        wait_for(advance(cl.queue, first, 1, NULL));
        wait_for(advance(cl.queue, second, 2, NULL));
    }
    assert_int_equal(words[0], 50);
    release_now(second);
    words[0] = 1;
    wait_for(advance(cl.queue, first, 1, NULL));
    assert_int_equal(words[0], 4);
}

TEST(an_image_on_it_shows_the_same_bytes)
{
    cl_uint *words = mapped_words(MAP_PRIVATE), pixel = 0;
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, WORDS, .buffer = owner_of(words)};
    require(DEVICE_INFO(cl_bool, CL_DEVICE_IMAGE_SUPPORT), "images");
    cl_mem image =
        NEW(clCreateImage, cl.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, NULL);
    words[3] = 77;
    OK(clEnqueueReadImage(cl.queue, image, CL_TRUE, XYZ(3, 0, 0), XYZ(1, 1, 1), 0, 0, &pixel, NO_EVENTS));
    assert_int_equal(pixel, 77);
    OK(clEnqueueWriteImage(cl.queue, image, CL_TRUE, XYZ(5, 0, 0), XYZ(1, 1, 1), 0, 0, &pixel, NO_EVENTS));
    OK(clFinish(cl.queue));
    assert_int_equal(words[5], 77);
}

TEST(results_arrive_though_the_buffer_was_released_first)
{
    cl_uint *words = mapped_words(MAP_PRIVATE);
    cl_mem buffer = buffer_on(words, SPAN);
    words[0] = 2;
    cl_event event = advance(cl.queue, buffer, 1, NULL);
    release_now(buffer);
    wait_for(event);
    assert_int_equal(words[0], 7);
    munmap(words, SPAN);
}
