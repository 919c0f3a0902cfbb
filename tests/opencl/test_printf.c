/* A kernel's printf reaches the program's standard output. */
#include "fixture.h"

#include <sys/mman.h>
#include <unistd.h>

static cl_kernel greeter(void)
{
    return build_kernel(
        "kernel void greet(uint n) { printf(\"%s %u %u\\n\", \"hello\", n, (uint)get_global_id(0)); }", NULL,
        "greet");
}

/* Gives what was written to standard output by the time the launch's event, or else the queue, was done. */
static const char *output_of(cl_kernel kernel, cl_uint number, size_t items, bool by_event)
{
    SET_ARG(kernel, 0, cl_uint, number);
    const size_t capacity = 64 * KIB;
    char *text = host_zeros(capacity + 1);
    int capture = memfd_create("output", 0);
    int original = dup(STDOUT_FILENO);
    assert_int_equal(fflush(stdout), 0);
    assert_int_equal(dup2(capture, STDOUT_FILENO), STDOUT_FILENO);

    /* No assertion here: it would leave the output redirected. */
    cl_event done = NULL;
    cl_int status =
        clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &items, XYZ(1, 1, 1), NOW, by_event ? &done : NULL);
    status |= by_event ? clWaitForEvents(1, &done) : clFinish(cl.queue);
    status |= fflush(stdout);
    ssize_t length = pread(capture, text, capacity, 0);

    dup2(original, STDOUT_FILENO);
    close(original);
    close(capture);
    if (done) KEEP(done);
    OK(status);
    assert_true(length >= 0);
    return text;
}

TEST(output_is_there_when_the_event_completes)
{
    cl_kernel kernel = greeter();
    for (int round = 0; round < 20; round++)
        assert_string_equal(output_of(kernel, 7, 1, true), "hello 7 0\n");
}

TEST(output_is_there_when_the_queue_is_finished)
{
    assert_string_equal(output_of(greeter(), 8, 1, false), "hello 8 0\n");
}

TEST(every_work_item_is_heard)
{
    const char *output = output_of(greeter(), 9, 500, true);
    size_t length = 0;
    for (unsigned item = 0; item < 500; item++) {
        char line[32];
        length += (size_t)snprintf(line, sizeof line, "hello 9 %u\n", item);
        assert_contains(output, line);
    }
    assert_int_equal(strlen(output), length);
}
