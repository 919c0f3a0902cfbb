/* Loops that a forwarder may want to cut short, and what must hold when the program breaks its habit. */
#include "fixture.h"

enum { ROUNDS = 5 };

/* Each round ends with a wait and a small blocking read. Returns what the words then hold. */
static cl_uint get_used_to_reading(cl_mem words)
{
    cl_uint expected = 0;
    for (cl_uint i = 1; i <= ROUNDS; i++) {
        cl_event done = advance(cl.queue, words, i, NULL);
        OK(i % 2 ? clFinish(cl.queue) : clWaitForEvents(1, &done));
        assert_words(words, expected = 3 * expected + i);
    }
    return expected;
}

static void fill(cl_command_queue queue, cl_mem words, cl_uint value, cl_event after)
{
    OK(clEnqueueFillBuffer(queue, words, &value, sizeof value, 0, WORD_BYTES, after != NULL,
                           after ? &after : NULL, NULL));
}

static void write_now(cl_command_queue queue, cl_mem buffer, size_t size, const void *data)
{
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, data, NO_EVENTS));
}

/* Keeps a queue busy for some milliseconds. */
static cl_event delay(cl_command_queue queue)
{
    return ENQUEUE(clEnqueueFillBuffer, queue, new_buffer(32 * MIB), &(cl_uint){0}, sizeof(cl_uint), 0,
                   32 * MIB, NOW);
}

TEST(a_read_sees_what_any_queue_has_changed_since_the_wait)
{
    cl_command_queue queues[] = {cl.queue, new_queue(0)};
    for (size_t i = 0; i < 2; i++) {
        cl_mem words = word_buffer(0);
        get_used_to_reading(words);
        wait_for(advance(cl.queue, words, 1, NULL));
        fill(queues[i], words, 77, NULL);
        OK(clFinish(queues[1]));
        assert_words(words, 77);
    }
}

TEST(a_read_sees_what_another_queue_was_still_to_change_during_the_wait)
{
    cl_command_queue other = new_queue(0);
    cl_mem words = word_buffer(0), unrelated = word_buffer(0);
    get_used_to_reading(words);
    delay(other);
    fill(other, words, 77, NULL);
    OK(clFlush(other));
    wait_for(advance(cl.queue, unrelated, 1, NULL));
    OK(clFinish(other));
    assert_words(words, 77);
}

TEST(a_read_sees_a_command_that_a_user_event_held_during_the_wait)
{
    cl_command_queue other = new_queue(0);
    cl_mem words = word_buffer(0);
    cl_event gate = new_gate();
    get_used_to_reading(words);
    fill(other, words, 77, gate);
    wait_for(advance(cl.queue, words, 1, NULL));
    open_gate(gate);
    OK(clFinish(other));
    assert_words(words, 77);
}

TEST(a_read_of_other_bytes_than_usual_gets_those)
{
    cl_mem words = word_buffer(0), other = word_buffer(77);
    cl_uint expected = 3 * get_used_to_reading(words), word = 0;
    wait_for(advance(cl.queue, words, 0, NULL));
    assert_words(other, 77);
    OK(clEnqueueWriteBuffer(cl.queue, words, CL_TRUE, 0, sizeof word, &word, NO_EVENTS));
    for (size_t round = 0; round <= ROUNDS; round++) {
        wait_for(advance(cl.queue, other, 0, NULL));
        size_t offset = round < ROUNDS ? 0 : sizeof word;
        OK(clEnqueueReadBuffer(cl.queue, words, CL_TRUE, offset, sizeof word, &word, NO_EVENTS));
        assert_int_equal(word, offset ? expected : 0);
    }
}

TEST(the_buffer_that_was_read_each_time_can_be_released)
{
    static atomic_int destroyed;
    cl_mem words = word_buffer(0);
    get_used_to_reading(words);
    OK(clSetMemObjectDestructorCallback(words, count_destruction, &destroyed));
    release_now(words);
    await_count(&destroyed, 1);
    get_used_to_reading(word_buffer(0));
}

TEST(other_queues_see_a_blocking_write_at_once)
{
    const size_t size = 200 * KIB;
    cl_command_queue others[] = {new_queue(0), new_queue(0)};
    cl_mem buffer = new_buffer(size);
    uint8_t *data = host_zeros(size), last;
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 4; i++) {
            data[size - 1]++;
            write_now(i == 3 && round % 2 ? others[1] : cl.queue, buffer, size, data);
        }
        OK(clEnqueueReadBuffer(others[0], buffer, CL_TRUE, size - 1, 1, &last, NO_EVENTS));
        assert_int_equal(last, data[size - 1]);
    }
}

TEST(a_blocking_write_returns_after_the_commands_before_it)
{
    cl_mem source = word_buffer(77), target = word_buffer(0);
    cl_uint word = 0, *zeros = host_zeros(WORD_BYTES);
    write_now(cl.queue, target, WORD_BYTES, zeros);
    delay(cl.queue);
    OK(clEnqueueReadBuffer(cl.queue, source, CL_FALSE, 0, sizeof word, &word, NO_EVENTS));
    write_now(cl.queue, target, WORD_BYTES, zeros);
    assert_int_equal(word, 77);
}

TEST(a_blocking_write_returns_after_its_wait_list_and_its_own_event)
{
    cl_mem words = word_buffer(0);
    cl_uint *zeros = host_zeros(WORD_BYTES);
    write_now(cl.queue, words, WORD_BYTES, zeros);
    cl_command_queue other = new_queue(0);
    cl_event earlier = delay(other);
    OK(clFlush(other));
    OK(clEnqueueWriteBuffer(cl.queue, words, CL_TRUE, 0, WORD_BYTES, zeros, 1, &earlier, NULL));
    assert_int_equal(status_of(earlier), CL_COMPLETE);
    cl_event own = ENQUEUE(clEnqueueWriteBuffer, cl.queue, words, CL_TRUE, 0, WORD_BYTES, zeros, NOW);
    assert_int_equal(status_of(own), CL_COMPLETE);
}
