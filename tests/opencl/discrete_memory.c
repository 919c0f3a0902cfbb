/* An OpenCL layer that makes a CPU driver's maps behave like those of a device with memory of its own.
 *
 *     OPENCL_LAYERS=/path/to/libdiscrete_memory.so PROGRAM
 *
 * Each map gets a fresh copy, which holds poison until the map completes and again once the unmap has.
 * Only write maps are copied back. CL_MEM_USE_HOST_PTR objects are left alone, since the specification
 * fixes their addresses. Devices report no unified memory, unless DISCRETE_MEMORY_KEEP_UNIFIED is set.
 *
 * The copying is done by ordinary commands through a staging buffer, and the caller gets the event of the
 * last one. So waits, polling, callbacks and queue order all see it done, with no thread or user event. */
#include "layer.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { POISON = 0xDB, QUARANTINE_LENGTH = 16, PAGE_BYTES = 4096 };

struct mapping {
    struct mapping *next;
    cl_mem mem;
    cl_map_flags flags;
    cl_command_type command;
    cl_event event;
    void *real, *copy;
    size_t region[3]; /* bytes, rows, slices */
    size_t row_pitch, slice_pitch;
};

/* Commands that each wait for the one before. After an error the rest are left out. */
struct chain {
    cl_command_queue queue;
    cl_event last;
    cl_int status;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapping *mappings;
/* Poisoned copies stay allocated for a while, so that the next maps get other addresses. */
static void *quarantine[QUARANTINE_LENGTH];
static size_t quarantined;

static void extend(struct chain *chain, cl_int status, cl_event event)
{
    chain->status = status;
    if (status != CL_SUCCESS) return;
    driver->clReleaseEvent(chain->last);
    chain->last = event;
}

#define CHAIN(chain, function, ...)                                                                    \
    do {                                                                                               \
        if ((chain)->status != CL_SUCCESS) break;                                                      \
        cl_event event_ = NULL;                                                                        \
        cl_int status_ = driver->function((chain)->queue, __VA_ARGS__, AFTER((chain)->last), &event_); \
        extend(chain, status_, event_);                                                                \
    } while (0)

static cl_int end_chain(struct chain *chain, cl_event *event)
{
    if (event && chain->status == CL_SUCCESS)
        *event = chain->last;
    else
        driver->clReleaseEvent(chain->last);
    return chain->status;
}

/* Copies the mapped region, or poison if `from` is null. Bytes between rows are not the mapping's. */
static void chain_copy(struct chain *chain, const struct mapping *map, void *to, const void *from)
{
    cl_context context = NULL;
    if (chain->status == CL_SUCCESS)
        chain->status =
            driver->clGetMemObjectInfo(map->mem, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (chain->status != CL_SUCCESS) return;
    size_t size = map->region[0] * map->region[1] * map->region[2];
    cl_mem staging = driver->clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &chain->status);
    if (!staging) return;
    if (from)
        CHAIN(chain, clEnqueueWriteBufferRect, staging, CL_FALSE, ORIGIN, ORIGIN, map->region, 0, 0,
              map->row_pitch, map->slice_pitch, from);
    else
        CHAIN(chain, clEnqueueFillBuffer, staging, &(cl_uchar){POISON}, 1, 0, size);
    CHAIN(chain, clEnqueueReadBufferRect, staging, CL_FALSE, ORIGIN, ORIGIN, map->region, 0, 0,
          map->row_pitch, map->slice_pitch, to);
    driver->clReleaseMemObject(staging);
}

static struct mapping *add_mapping(struct mapping map)
{
    size_t span = (map.region[2] - 1) * map.slice_pitch + (map.region[1] - 1) * map.row_pitch + map.region[0];
    struct mapping *added = malloc(sizeof *added);
    if (!added || posix_memalign(&map.copy, PAGE_BYTES, span) != 0) abort();
    memset(map.copy, POISON, span);
    pthread_mutex_lock(&lock);
    map.next = mappings;
    *added = map;
    mappings = added;
    pthread_mutex_unlock(&lock);
    return added;
}

static struct mapping *take_mapping(cl_mem mem, const void *copy)
{
    pthread_mutex_lock(&lock);
    struct mapping **link = &mappings;
    while (*link && ((*link)->mem != mem || (*link)->copy != copy)) link = &(*link)->next;
    struct mapping *map = *link;
    if (map) *link = map->next;
    pthread_mutex_unlock(&lock);
    return map;
}

/* Takes over from the driver's own map, which is the only command of the chain so far. */
static void *finish_map(struct chain chain, struct mapping real, cl_bool blocking, cl_event *event,
                        cl_int *status)
{
    struct mapping *map = NULL;
    if (chain.status == CL_SUCCESS) {
        map = add_mapping(real);
        if (!(map->flags & CL_MAP_WRITE_INVALIDATE_REGION)) chain_copy(&chain, map, map->copy, map->real);
        if (blocking && chain.status == CL_SUCCESS) chain.status = driver->clWaitForEvents(1, &chain.last);
        driver->clRetainEvent(chain.last);
        pthread_mutex_lock(&lock);
        map->event = chain.last;
        pthread_mutex_unlock(&lock);
        end_chain(&chain, event);
    }
    if (status) *status = chain.status;
    return chain.status == CL_SUCCESS ? map->copy : NULL;
}

static bool uses_host_pointer(cl_mem mem)
{
    cl_mem_flags flags = 0;
    driver->clGetMemObjectInfo(mem, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    return flags & CL_MEM_USE_HOST_PTR;
}

static void *CL_API_CALL map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                    cl_map_flags flags, size_t offset, size_t size, cl_uint wait_count,
                                    const cl_event *wait_list, cl_event *event, cl_int *status)
{
    if (uses_host_pointer(buffer))
        return driver->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, wait_count, wait_list,
                                          event, status);
    struct chain chain = {.queue = queue};
    struct mapping map = {
        .mem = buffer, .flags = flags, .command = CL_COMMAND_MAP_BUFFER, .region = {size, 1, 1}};
    map.real = driver->clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, offset, size, wait_count, wait_list,
                                          &chain.last, &chain.status);
    return finish_map(chain, map, blocking, event, status);
}

static void set_image_layout(struct mapping *map, const size_t *region, size_t row_pitch, size_t slice_pitch)
{
    size_t pixel_bytes = 0;
    cl_mem_object_type type = 0;
    driver->clGetImageInfo(map->mem, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_bytes, &pixel_bytes, NULL);
    driver->clGetMemObjectInfo(map->mem, CL_MEM_TYPE, sizeof type, &type, NULL);
    memcpy(map->region, region, sizeof map->region);
    map->region[0] *= pixel_bytes;
    map->row_pitch = type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? slice_pitch : row_pitch;
    map->slice_pitch = region[2] > 1 ? slice_pitch : 0;
}

static void *CL_API_CALL map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                                   const size_t *origin, const size_t *region, size_t *row_pitch,
                                   size_t *slice_pitch, cl_uint wait_count, const cl_event *wait_list,
                                   cl_event *event, cl_int *status)
{
    if (uses_host_pointer(image))
        return driver->clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                         slice_pitch, wait_count, wait_list, event, status);
    struct chain chain = {.queue = queue};
    struct mapping map = {.mem = image, .flags = flags, .command = CL_COMMAND_MAP_IMAGE};
    map.real = driver->clEnqueueMapImage(queue, image, CL_FALSE, flags, origin, region, row_pitch,
                                         slice_pitch, wait_count, wait_list, &chain.last, &chain.status);
    if (chain.status == CL_SUCCESS)
        set_image_layout(&map, region, *row_pitch, slice_pitch ? *slice_pitch : 0);
    return finish_map(chain, map, blocking, event, status);
}

static void CL_CALLBACK put_in_quarantine(cl_event event, cl_int status, void *copy)
{
    (void)event, (void)status;
    pthread_mutex_lock(&lock);
    void **slot = &quarantine[quarantined++ % QUARANTINE_LENGTH];
    free(*slot);
    *slot = copy;
    pthread_mutex_unlock(&lock);
}

static cl_int CL_API_CALL unmap(cl_command_queue queue, cl_mem mem, void *address, cl_uint wait_count,
                                const cl_event *wait_list, cl_event *event)
{
    struct mapping *map = take_mapping(mem, address);
    if (!map) return driver->clEnqueueUnmapMemObject(queue, mem, address, wait_count, wait_list, event);
    struct chain chain = {queue, map->event, CL_SUCCESS};
    if (wait_count > 0) {
        cl_event marker = NULL;
        cl_int status = driver->clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, &marker);
        extend(&chain, status, marker);
    }
    if (map->flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))
        chain_copy(&chain, map, map->real, map->copy);
    chain_copy(&chain, map, map->copy, NULL);
    CHAIN(&chain, clEnqueueUnmapMemObject, mem, map->real);
    driver->clSetEventCallback(chain.last, CL_COMPLETE, put_in_quarantine, map->copy);
    free(map);
    return end_chain(&chain, event);
}

/* While a region is mapped, the read that filled its copy passes for the map command. */
static cl_int CL_API_CALL get_event_info(cl_event event, cl_event_info name, size_t size, void *value,
                                         size_t *size_out)
{
    cl_int status = driver->clGetEventInfo(event, name, size, value, size_out);
    if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_TYPE || !value) return status;
    pthread_mutex_lock(&lock);
    for (const struct mapping *map = mappings; map; map = map->next)
        if (map->event == event) memcpy(value, &map->command, sizeof map->command);
    pthread_mutex_unlock(&lock);
    return status;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                          size_t *size_out)
{
    cl_int status = driver->clGetDeviceInfo(device, name, size, value, size_out);
    if (status == CL_SUCCESS && name == CL_DEVICE_HOST_UNIFIED_MEMORY && value)
        memset(value, CL_FALSE, sizeof(cl_bool));
    return status;
}

static const cl_icd_dispatch *layer_table(void)
{
    static cl_icd_dispatch table = {.clEnqueueMapBuffer = map_buffer,
                                    .clEnqueueMapImage = map_image,
                                    .clEnqueueUnmapMemObject = unmap,
                                    .clGetEventInfo = get_event_info};
    if (!getenv("DISCRETE_MEMORY_KEEP_UNIFIED")) table.clGetDeviceInfo = get_device_info;
    return &table;
}
