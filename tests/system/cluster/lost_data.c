/* What becomes of memory objects when one of the nodes that hold them dies. */
#include "contents.h"
#include "director.h"

enum { FIRST, VICTIM, THIRD };

#define MOVED (8 * MIB)

/* The newest copy is the one that a move takes. */
static cl_uint *share_with_victim(cl_mem memory)
{
    cl_uint *model = scribble(FIRST, memory);
    wait_for(ENQUEUE(clEnqueueMigrateMemObjects, cl.queues[VICTIM], 1, &memory, 0, NOW));
    return model;
}

static void survive_in_move(cl_event event)
{
    OK(clFlush(cl.queues[THIRD]));
    crash_worker_in_transfer(VICTIM);
    wait_for(event);
    OK(clFinish(cl.queues[THIRD]));
}

static void copy_while_source_dies(cl_mem memory)
{
    cl_uint *model = share_with_victim(memory);
    cl_mem copy = new_buffer(MOVED);
    survive_in_move(copy_to_buffer(THIRD, memory, copy));
    expect_on(THIRD, copy, model);
    expect_on(FIRST, memory, model);
    rig_close();
}

SCENARIO(source_of_buffer_dies)
{
    cluster_open();
    copy_while_source_dies(new_buffer(MOVED));
}

SCENARIO(source_of_image_dies)
{
    cluster_open();
    copy_while_source_dies(new_image(image_shape(KIB, 2 * KIB, 0), 0, NULL));
}

SCENARIO(source_of_volume_dies)
{
    cluster_open();
    copy_while_source_dies(new_image(image_shape(256, 128, 64), 0, NULL));
}

/* Each kernel must run once, and in its order. */
SCENARIO(source_dies_under_kernels)
{
    cluster_open();
    cl_mem buffer = new_buffer(MOVED);
    cl_uint *model = share_with_victim(buffer);
    add_on(THIRD, buffer, 1);
    OK(clEnqueueFillBuffer(cl.queues[THIRD], buffer, &(cl_uint){0}, WORD, 0, WORD, NO_EVENTS));
    survive_in_move(add_on(THIRD, buffer, 2));
    add_to_model(model, 3);
    model[0] = 2;
    expect_on(FIRST, buffer, model);
    rig_close();
}

/* Of two commands that wait for one move, the second fails. The first has still made a copy. */
SCENARIO(source_dies_after_a_reader_has_failed)
{
    cluster_open();
    cl_mem buffer = new_buffer(MOVED), lost = new_buffer(WORD);
    cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.devices[THIRD], 0);
    cl_kernel kernel = kernel_of("peek");
    set_buffer(kernel, 0, lost);
    set_buffer(kernel, 1, buffer);
    SET_ARG(kernel, 2, cl_uint, 0);
    cl_uint *model = scribble(VICTIM, buffer);
    fill(FIRST, lost, 0, WORD, 1);
    lose_node(FIRST);
    cl_event copied = copy_to_buffer(THIRD, buffer, new_buffer(MOVED));
    OK(clFlush(cl.queues[THIRD]));
    pause_transfer(VICTIM);
    expect_refusal(ENQUEUE(clEnqueueTask, other, kernel, NOW));
    wait_for(copied);
    lose_node(VICTIM);
    expect_on(THIRD, buffer, model);
    rig_close();
}

SCENARIO(node_dies_under_a_write)
{
    cluster_open();
    cl_mem buffer = new_buffer(MIB);
    cl_uint *model = share_with_victim(buffer);
    doom_worker(VICTIM);
    expect_refusal(ENQUEUE(clEnqueueFillBuffer, cl.queues[VICTIM], buffer, "x", 1, 0, MIB, NOW));
    expect_on(FIRST, buffer, model);
    rig_close();
}

static void expect_middle_lost(cl_mem buffer)
{
    expect_unreadable(FIRST, buffer);
    expect_refusal(add_on(FIRST, buffer, 1));
    expect_refusal(copy_to_buffer(FIRST, buffer, new_buffer(3 * MIB)));
    cl_int status = CL_SUCCESS;
    EXPECT(!clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, CL_MAP_READ, MIB, MIB, NO_EVENTS, &status) &&
           status);
    clFinish(cl.queue);
    expect_words(FIRST, buffer, 0, MIB, 1);
    expect_words(FIRST, buffer, 2 * MIB, MIB, 1);
}

/* The first node still has older bytes there, which nobody may see. */
SCENARIO(only_copy_dies)
{
    cluster_open();
    cl_mem buffer = new_buffer(3 * MIB), image = new_image(image_shape(64, 64, 0), 0, NULL);
    fill(FIRST, buffer, 0, 3 * MIB, 1);
    fill(VICTIM, buffer, MIB, MIB, 2);
    scribble(FIRST, image);
    scribble(VICTIM, image);
    lose_node(VICTIM);
    expect_middle_lost(buffer);
    fill(FIRST, buffer, MIB, MIB / 2, 1);
    expect_words(FIRST, buffer, 0, MIB + MIB / 2, 1);
    expect_middle_lost(buffer);
    unmap(buffer, memset(map_buffer(buffer, CL_MAP_WRITE_INVALIDATE_REGION, MIB, MIB), 0, MIB));
    expect_words(FIRST, buffer, MIB, MIB, 0);
    EXPECT(peek(FIRST, buffer, 2 * MIB) == 1);
    expect_unreadable(FIRST, image);
    expect_on(FIRST, image, scribble(FIRST, image));
    rig_close();
}
