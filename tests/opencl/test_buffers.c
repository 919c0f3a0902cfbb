/* Buffers: creation flags, transfers, and who owns host memory when. */
#include "fixture.h"

static const size_t sizes[] = {1, 4099, 256 * KIB - 1, 256 * KIB, 256 * KIB + 1, 5 * MIB + 77};
enum { OFFSET = 13, MARGIN = 31 };

static void check_transfers(size_t size, cl_bool blocking)
{
    uint8_t *model = host_noise(size + MARGIN);
    cl_mem buffer = buffer_with(model, size + MARGIN);
    const uint8_t *data = (uint8_t *)host_noise(size + 1) + 1;
    uint8_t *back = host_zeros(size + 2);
    OK(clEnqueueWriteBuffer(cl.queue, buffer, blocking, OFFSET, size, data, NO_EVENTS));
    OK(clEnqueueReadBuffer(cl.queue, buffer, blocking, OFFSET, size, back + 1, NO_EVENTS));
    if (!blocking) OK(clFinish(cl.queue));
    assert_bytes(back + 1, data, size);
    assert_int_equal(back[0] | back[size + 1], 0);
    memcpy(model + OFFSET, data, size);
    assert_contents(buffer, model);
}

TEST(blocking_transfers_move_exactly_their_range)
{
    for (size_t i = 0; i < COUNT(sizes); i++) check_transfers(sizes[i], CL_TRUE);
}

TEST(non_blocking_transfers_move_exactly_their_range)
{
    for (size_t i = 0; i < COUNT(sizes); i++) check_transfers(sizes[i], CL_FALSE);
}

TEST(copies_work_between_and_within_buffers)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        uint8_t *data = host_noise(size + 3);
        uint8_t *model = host_noise(2 * size + MARGIN);
        cl_mem target = buffer_with(model, 2 * size + MARGIN);
        OK(clEnqueueCopyBuffer(cl.queue, buffer_with(data, size + 3), target, 3, OFFSET, size, NO_EVENTS));
        OK(clEnqueueCopyBuffer(cl.queue, target, target, OFFSET, OFFSET + size, size, NO_EVENTS));
        memcpy(model + OFFSET, data + 3, size);
        memcpy(model + OFFSET + size, data + 3, size);
        assert_contents(target, model);
    }
}

static void check_fill(size_t width, size_t repeats)
{
    size_t size = (repeats + 2) * width;
    uint8_t *model = host_noise(size);
    const void *pattern = host_noise(width);
    cl_mem buffer = buffer_with(model, size);
    OK(clEnqueueFillBuffer(cl.queue, buffer, pattern, width, width, repeats * width, NO_EVENTS));
    for (size_t i = 1; i <= repeats; i++) memcpy(model + i * width, pattern, width);
    assert_contents(buffer, model);
}

TEST(fills_repeat_patterns_of_every_width)
{
    for (size_t width = 1; width <= 128; width *= 2) check_fill(width, 37);
    check_fill(128, 20001);
}

/* Goes through copies, which the host-access flags do not restrict. */
static void check_flags(cl_mem_flags flags, size_t size)
{
    void *initial = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) ? host_noise(size) : NULL;
    cl_mem buffer = NEW(clCreateBuffer, cl.context, flags, size, initial);
    assert_int_equal(MEM_INFO(cl_mem_flags, buffer, CL_MEM_FLAGS), flags);
    assert_ptr_equal(MEM_INFO(void *, buffer, CL_MEM_HOST_PTR), flags & CL_MEM_USE_HOST_PTR ? initial : NULL);
    void *expected = initial ? host_copy(initial, size) : host_noise(size);
    if (!initial)
        OK(clEnqueueCopyBuffer(cl.queue, buffer_with(expected, size), buffer, 0, 0, size, NO_EVENTS));
    cl_mem visible = new_buffer(size);
    OK(clEnqueueCopyBuffer(cl.queue, buffer, visible, 0, 0, size, NO_EVENTS));
    assert_contents(visible, expected);
    release_now(visible);
    release_now(expected);
}

TEST(every_combination_of_creation_flags_holds_data)
{
    const cl_mem_flags device[] = {CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
    const cl_mem_flags host[] = {0, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_NO_ACCESS};
    const cl_mem_flags storage[] = {0, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR,
                                    CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR};
    for (size_t h = 0; h < COUNT(host); h++)
        for (size_t s = 0; s < COUNT(storage); s++) {
            for (size_t d = 0; d < COUNT(device); d++) check_flags(device[d] | host[h] | storage[s], SMALL);
            check_flags(CL_MEM_READ_WRITE | host[h] | storage[s], LARGE);
        }
}

TEST(host_access_flags_allow_their_own_direction)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        cl_mem in = NEW(clCreateBuffer, cl.context, CL_MEM_HOST_WRITE_ONLY, size, NULL);
        cl_mem out = NEW(clCreateBuffer, cl.context, CL_MEM_HOST_READ_ONLY, size, NULL);
        uint8_t *data = host_noise(size);
        OK(clEnqueueWriteBuffer(cl.queue, in, CL_TRUE, 0, size, data, NO_EVENTS));
        uint8_t *mapped = map_buffer(in, CL_MAP_WRITE, 0, size);
        mapped[OFFSET] = ++data[OFFSET];
        unmap(in, mapped);
        OK(clEnqueueCopyBuffer(cl.queue, in, out, 0, 0, size, NO_EVENTS));
        assert_contents(out, data);
    }
}

TEST(a_buffer_describes_itself)
{
    cl_mem buffer = new_buffer(SMALL);
    assert_int_equal(MEM_INFO(cl_mem_object_type, buffer, CL_MEM_TYPE), CL_MEM_OBJECT_BUFFER);
    assert_int_equal(MEM_INFO(size_t, buffer, CL_MEM_SIZE), SMALL);
    assert_ptr_equal(MEM_INFO(cl_context, buffer, CL_MEM_CONTEXT), cl.context);
    assert_null(MEM_INFO(cl_mem, buffer, CL_MEM_ASSOCIATED_MEMOBJECT));
    OK(clRetainMemObject(buffer));
    assert_int_equal(MEM_INFO(cl_uint, buffer, CL_MEM_REFERENCE_COUNT), 2);
    OK(clReleaseMemObject(buffer));
}

TEST(a_buffer_remembers_its_property_list)
{
    require_version(300);
    const cl_mem_properties none[] = {0};
    void *data = host_noise(SMALL);
    cl_mem buffer = NEW(clCreateBufferWithProperties, cl.context, none, CL_MEM_COPY_HOST_PTR, SMALL, data);
    assert_contents(buffer, data);
    assert_int_equal(MEM_INFO(cl_mem_properties, buffer, CL_MEM_PROPERTIES), 0);
}

TEST(initial_data_is_copied_before_creation_returns)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        void *expected = host_noise(size);
        void *data = host_copy(expected, size);
        cl_mem buffer = buffer_with(data, size);
        memset(data, 0, size);
        assert_contents(buffer, expected);
    }
}

TEST(fill_pattern_and_wait_list_are_copied_at_the_call)
{
    cl_mem words = word_buffer(0);
    cl_event gate = new_gate();
    cl_event list = gate;
    cl_uint pattern = 7;
    OK(clEnqueueFillBuffer(cl.queue, words, &pattern, sizeof pattern, 0, WORD_BYTES, AFTER(list), NULL));
    memset(&pattern, 0, sizeof pattern);
    memset(&list, 0, sizeof(cl_event));
    open_gate(gate);
    assert_words(words, 7);
}

TEST(a_gated_write_sends_what_the_host_stored_meanwhile)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        cl_mem buffer = new_buffer(size);
        void *data = host_zeros(size);
        cl_event gate = new_gate();
        assert_held_back(
            ENQUEUE(clEnqueueWriteBuffer, cl.queue, buffer, CL_FALSE, 0, size, data, AFTER(gate)));
        memcpy(data, host_noise(size), size);
        open_gate(gate);
        assert_contents(buffer, data);
    }
}

static void check_relay(cl_command_queue writer, size_t size)
{
    void *data = host_noise(size);
    void *relay = host_zeros(size);
    cl_mem target = new_buffer(size);
    cl_event read =
        ENQUEUE(clEnqueueReadBuffer, cl.queue, buffer_with(data, size), CL_FALSE, 0, size, relay, NOW);
    bool ordered = writer == cl.queue;
    if (!ordered) OK(clFlush(cl.queue));
    wait_for(ENQUEUE(clEnqueueWriteBuffer, writer, target, CL_FALSE, 0, size, relay, ordered ? 0 : 1,
                     ordered ? NULL : &read));
    assert_contents(target, data);
}

TEST(a_write_sends_what_an_earlier_read_delivered)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        check_relay(cl.queue, size);
        check_relay(new_queue(0), size);
    }
}

TEST(a_blocking_write_is_complete_and_visible_to_other_queues)
{
    cl_command_queue writer = new_queue(0);
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        void *expected = host_noise(size);
        void *data = host_copy(expected, size);
        cl_mem buffer = new_buffer(size);
        cl_event written = ENQUEUE(clEnqueueWriteBuffer, writer, buffer, CL_TRUE, 0, size, data, NOW);
        memset(data, 0, size);
        assert_int_equal(status_of(written), CL_COMPLETE);
        assert_contents(buffer, expected);
    }
}

TEST(a_buffer_is_read_and_written_through_its_own_host_pointer)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        void *host = host_noise(size);
        cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, size, host);
        void *from_device = host_noise(size);
        OK(clEnqueueCopyBuffer(cl.queue, buffer_with(from_device, size), buffer, 0, 0, size, NO_EVENTS));
        OK(clFinish(cl.queue));
        OK(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS));
        assert_bytes(host, from_device, size);
        void *from_host = host_noise(size);
        OK(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, size, memcpy(host, from_host, size),
                                NO_EVENTS));
        assert_contents(buffer, from_host);
    }
}

TEST(migration_keeps_contents)
{
    cl_mem both[] = {word_buffer(1), word_buffer(5)};
    advance(cl.queue, both[0], 1, NULL);
    cl_event moved = ENQUEUE(clEnqueueMigrateMemObjects, cl.queue, 2, both, CL_MIGRATE_MEM_OBJECT_HOST, NOW);
    assert_int_equal(EVENT_INFO(cl_command_type, moved, CL_EVENT_COMMAND_TYPE),
                     CL_COMMAND_MIGRATE_MEM_OBJECTS);
    OK(clEnqueueMigrateMemObjects(cl.queue, 2, both, 0, NO_EVENTS));
    assert_words(both[0], 4);
    assert_words(both[1], 5);
}

TEST(a_buffer_is_usable_after_migration_without_contents)
{
    cl_mem words = word_buffer(1);
    OK(clEnqueueMigrateMemObjects(cl.queue, 1, &words, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NO_EVENTS));
    OK(clEnqueueCopyBuffer(cl.queue, word_buffer(9), words, 0, 0, WORD_BYTES, NO_EVENTS));
    assert_words(words, 9);
}

static atomic_int destructors_run;

static void CL_CALLBACK note_turn(cl_mem mem, void *turn)
{
    *(int *)turn = atomic_load(&destructors_run);
    count_destruction(mem, &destructors_run);
}

TEST(destructor_callbacks_run_newest_first)
{
    static int turns[3];
    cl_mem buffer = new_buffer(SMALL);
    for (int i = 0; i < 3; i++) OK(clSetMemObjectDestructorCallback(buffer, note_turn, &turns[i]));
    release_now(buffer);
    await_count(&destructors_run, 3);
    for (int i = 0; i < 3; i++) assert_int_equal(turns[i], 2 - i);
}

TEST(host_memory_is_free_for_reuse_once_the_destructor_runs)
{
    static atomic_int destroyed;
    void *expected = host_noise(LARGE);
    void *host = host_copy(expected, LARGE);
    cl_mem source = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, LARGE, host);
    cl_mem target = new_buffer(LARGE);
    cl_event gate = new_gate();
    OK(clSetMemObjectDestructorCallback(source, count_destruction, &destroyed));
    OK(clEnqueueCopyBuffer(cl.queue, source, target, 0, 0, LARGE, AFTER(gate), NULL));
    release_now(source);
    assert_int_equal(atomic_load(&destroyed), 0);
    open_gate(gate);
    OK(clFinish(cl.queue));
    await_count(&destroyed, 1);
    memset(host, 0, LARGE);
    assert_contents(target, expected);
}

/* The secret is the same in every run, so a second run against a server looks for the first one's. */
TEST(fresh_memory_holds_nothing_of_an_earlier_process)
{
    const cl_uint secret[] = {0x5EC2E701, 0x5EC2E702, 0x5EC2E703, 0x5EC2E704};
    const size_t size = 64 * KIB;
    cl_mem buffers[32];
    for (size_t i = 0; i < COUNT(buffers); i++) {
        buffers[i] = new_buffer(size);
        assert_null(memmem(contents(buffers[i]), size, secret, sizeof secret));
    }
    for (size_t i = 0; i < COUNT(buffers); i++)
        OK(clEnqueueFillBuffer(cl.queue, buffers[i], secret, sizeof secret, 0, size, NO_EVENTS));
}
