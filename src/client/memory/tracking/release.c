#include "client/memory/tracking/release.h"

#include "client/memory/access.h"
#include "client/memory/tracking/collect.h"

/* With nothing on any worker, what is left waits for a user event. */
static bool is_written_or_stuck(void *argument)
{
    cl_mem buffer = argument;
    cl_context context = buffer->object.context;
    size_t on_workers = 0;
    for (unsigned i = 0; i < context->unit_count; i++) on_workers += context->units[i].commands.on_worker;
    return !storage_users(buffer, WRITES) || !on_workers;
}

void tracked_let_go(cl_mem buffer)
{
    const uintptr_t address = (uintptr_t)buffer->host_pointer;
    if (!(buffer->flags & CL_MEM_READ_ONLY)) {
        client_wait(is_written_or_stuck, buffer);
        if (tracked_of(buffer)) collect_await_quietly(buffer->object.context);
    }
    /* The program keeps its memory for a read that is yet to fill it. */
    if (!memory_is_tracked(buffer) || payloads_expected((struct range){address, address + buffer->size}))
        return;
    if (storage_users(buffer, READS | WRITES))
        tracked_take_copy(buffer);
    else
        tracked_stop(buffer);
}
