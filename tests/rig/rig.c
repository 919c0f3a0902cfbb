/* The context, and the objects that are kept until it is closed. */
#include "usm.h"

enum { MOST_OBJECTS = 16384 };

struct rig cl;

static struct kept {
    void *object;
    enum kind kind;
} kept[MOST_OBJECTS];
static size_t kept_count;

void *keep(void *object, enum kind kind)
{
    EXPECT(object != NULL);
    EXPECT(kept_count < MOST_OBJECTS);
    kept[kept_count++] = (struct kept){object, kind};
    return object;
}

static cl_int release(struct kept *entry)
{
    void *object = entry->object;
    entry->object = NULL;
    if (!object) return CL_SUCCESS;
    switch (entry->kind) {
    case KIND_EVENT: return clReleaseEvent(object);
    case KIND_KERNEL: return clReleaseKernel(object);
    case KIND_PROGRAM: return clReleaseProgram(object);
    case KIND_MEM: return clReleaseMemObject(object);
    case KIND_SAMPLER: return clReleaseSampler(object);
    case KIND_SVM: clSVMFree(cl.context, object); break;
    case KIND_USM: return USM(clMemBlockingFree)(cl.context, object);
    case KIND_DEVICE_QUEUE:
    case KIND_QUEUE: return clReleaseCommandQueue(object);
    case KIND_CONTEXT: return clReleaseContext(object);
    case KIND_DEVICE: return clReleaseDevice(object);
    case KIND_HOST: free(object); break;
    }
    return CL_SUCCESS;
}

void release_now(void *object)
{
    for (size_t i = kept_count; i-- > 0;) {
        if (kept[i].object != object) continue;
        OK(release(&kept[i]));
        return;
    }
    FAIL("the rig does not own %p", object);
}

static bool is_closed_gate(cl_event event)
{
    return EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_USER &&
           status_of(event) > CL_COMPLETE;
}

void finish_kept(void)
{
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].object && kept[i].kind == KIND_EVENT && is_closed_gate(kept[i].object))
            open_gate(kept[i].object);
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].object && kept[i].kind == KIND_QUEUE) clFinish(kept[i].object);
}

void find_devices(void)
{
    OK(clGetPlatformIDs(1, &cl.platform, NULL));
    OK(clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, cl.devices, &cl.device_count));
    if (cl.device_count > MOST_DEVICES) cl.device_count = MOST_DEVICES;
    cl.device = cl.devices[0];
}

void open_devices(cl_uint most, cl_command_queue_properties properties, context_callback callback)
{
    find_devices();
    if (cl.device_count > most) cl.device_count = most;
    cl.context = NEW(clCreateContext, NULL, cl.device_count, cl.devices, callback, NULL);
    for (cl_uint i = 0; i < cl.device_count; i++)
        cl.queues[i] = NEW(clCreateCommandQueue, cl.context, cl.devices[i], properties);
    cl.queue = cl.queues[0];
}

void rig_close(void)
{
    int failed_releases = 0;
    for (enum kind kind = KIND_EVENT; kind <= KIND_HOST; kind++)
        for (size_t i = kept_count; i-- > 0;)
            if (kept[i].kind == kind) failed_releases += release(&kept[i]) != CL_SUCCESS;
    kept_count = 0;
    cl.program = NULL;
    cl.advance = NULL;
    EXPECT(failed_releases == 0);
}
