#include "client/api/platform.h"

#include "base/settings.h"
#include "client/core/answer.h"
#include "client/core/library.h"
#include "client/core/notes.h"
#include "client/memory/pointers.h"
#include "client/session/listing.h"

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *out, cl_uint *count_out)
{
    LOCKED;
    if ((out && room == 0) || (!out && !count_out)) return CL_INVALID_VALUE;
    platforms_prepare();
    cl_uint count = 0;
    for (cl_platform_id platform = platforms; platform; platform = platform->next) {
        if (platform->mirrored && !platform_next_shown_driver(platform, NULL)) continue;
        if (out && count < room) out[count] = platform;
        count++;
    }
    if (count_out) *count_out = count;
    if (count) notes_add_milestone(settings()->mirror ? MIRRORS_SHOWN : PLATFORM_SHOWN);
    return count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

/* A simulator claims every type. */
static bool is_gpu(cl_device_id device)
{
    return (device_number(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
           CL_DEVICE_TYPE_GPU;
}

static bool has_gpu(const struct driver *driver)
{
    cl_device_id device = driver->devices;
    while (device && !is_gpu(device)) device = device->next;
    return device != NULL;
}

/* The first of the platform's drivers, or of those with a GPU, if they all agree on a text. */
static const struct driver *spokesman(cl_platform_id platform, cl_platform_info name, bool only_gpus)
{
    const struct driver *first = NULL;
    for (const struct driver *driver = NULL; (driver = platform_next_shown_driver(platform, driver));) {
        if (only_gpus && !has_gpu(driver)) continue;
        if (!first) first = driver;
        if (strcmp(driver_text(driver, name), driver_text(first, name)) != 0) return NULL;
    }
    return first;
}

/* Programs tune their kernels by the vendor, and a CPU driver beside the GPUs must not spoil that. */
static const struct driver *driver_of_vendor(cl_platform_id platform)
{
    const struct driver *driver = spokesman(platform, CL_PLATFORM_VENDOR, true);
    return driver ? driver : spokesman(platform, CL_PLATFORM_VENDOR, false);
}

static cl_int answer_for(const struct driver *driver, cl_platform_info name, const char *otherwise,
                         struct query query)
{
    return answer_text(query, driver ? driver_text(driver, name) : otherwise);
}

/* 0 says that the timers cannot be paired, so one driver without them decides. */
static cl_ulong timer_resolution(cl_platform_id platform)
{
    cl_ulong coarsest = 0;
    for (const struct driver *driver = NULL; (driver = platform_next_shown_driver(platform, driver));) {
        cl_ulong resolution = fact_number(driver->facts, CL_PLATFORM_HOST_TIMER_RESOLUTION);
        if (resolution == 0) return 0;
        if (resolution > coarsest) coarsest = resolution;
    }
    return coarsest;
}

/* Programs choose their calls and -cl-std by it, so the oldest device decides. */
static cl_version numeric_version(cl_platform_id platform)
{
    if (platform->mirrored) return opencl_version_in(driver_text(platform->mirrored, CL_PLATFORM_VERSION));
    cl_version oldest = CL_MAKE_VERSION(3, 0, 0);
    for (const struct driver *driver = NULL; (driver = platform_next_shown_driver(platform, driver));)
        for (cl_device_id device = driver->devices; device; device = device->next)
            if (device->version < oldest) oldest = device->version;
    return oldest;
}

/* A program that recognises the vendor may go on to parse that vendor's part of the version. */
static cl_int answer_version(cl_platform_id platform, struct query query)
{
    if (platform->mirrored) return answer_text(query, driver_text(platform->mirrored, CL_PLATFORM_VERSION));
    const struct driver *driver = driver_of_vendor(platform);
    const char *native = driver ? driver_text(driver, CL_PLATFORM_VERSION) : "";
    cl_version version = numeric_version(platform);
    native += strcspn(native, "0123456789");
    native += strspn(native, "0123456789.");
    struct bytes text = {0};
    bytes_printf(&text, "OpenCL %u.%u%s%s Yonder " YONDER_VERSION, CL_VERSION_MAJOR(version),
                 CL_VERSION_MINOR(version), native, *native ? " through" : "");
    cl_int status = text.failed ? CL_OUT_OF_HOST_MEMORY : answer_text(query, bytes_text(&text));
    bytes_free(&text);
    return status;
}

bool platform_has_usm(cl_platform_id platform)
{
    for (const struct driver *driver = NULL; (driver = platform_next_shown_driver(platform, driver));)
        for (cl_device_id device = driver->devices; device; device = device->next)
            if (pointer_kind_suits(ALLOCATION_DEVICE, device)) return true;
    return false;
}

/* DPC++ lets kernels follow stored pointers only if the platform lists USM, and otherwise computes on without
 * that. So one device that has it is enough, though OpenCL would have all of them agree. */
static cl_int answer_extensions(cl_platform_id platform, bool with_versions, struct query query)
{
    static const cl_name_version extensions[] = {
        {CL_MAKE_VERSION(2, 0, 0), "cl_khr_icd"},
        {CL_MAKE_VERSION(1, 0, 0), "cl_wwu_dcl"},
        {CL_MAKE_VERSION(1, 0, 0), "cl_wwu_collective"},
        {CL_MAKE_VERSION(1, 0, 0), "cl_intel_unified_shared_memory"}};
    const size_t count = COUNT(extensions) - !platform_has_usm(platform);
    if (with_versions) return answer(query, extensions, count * sizeof *extensions);
    struct bytes text = {0};
    for (size_t i = 0; i < count; i++) bytes_printf(&text, "%s%s", i ? " " : "", extensions[i].name);
    cl_int status = text.failed ? CL_OUT_OF_HOST_MEMORY : answer_text(query, bytes_text(&text));
    bytes_free(&text);
    return status;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                         size_t *size_out)
{
    struct query query = {size, value, size_out};
    LOCKED;
    TRY(platform_resolve(&platform));
    switch (name) {
    case CL_PLATFORM_NAME:
        return answer_text(query, platform->mirrored ? driver_text(platform->mirrored, name)
                                                     : library.platform_name);
    case CL_PLATFORM_VENDOR: return answer_for(driver_of_vendor(platform), name, "Yonder", query);
    case CL_PLATFORM_PROFILE:
        return answer_for(spokesman(platform, name, false), name, "FULL_PROFILE", query);
    case CL_PLATFORM_VERSION: return answer_version(platform, query);
    case CL_PLATFORM_NUMERIC_VERSION: return ANSWER(cl_version, numeric_version(platform));
    case CL_PLATFORM_EXTENSIONS: return answer_extensions(platform, false, query);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return answer_extensions(platform, true, query);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return answer_text(query, YONDER_ICD_SUFFIX);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return ANSWER(cl_ulong, timer_resolution(platform));
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                      cl_uint *count_out)
{
    LOCKED;
    TRY(platform_resolve(&platform));
    return devices_answer((struct device_filter){.platform = platform, .type = type}, room, out, count_out);
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
    LOCKED;
    return object_check(platform, KIND_PLATFORM); /* only a hint */
}

cl_int clUnloadCompiler(void)
{
    return CL_SUCCESS;
}

cl_int platform_set_dispatch_data(cl_platform_id platform, void *data)
{
    LOCKED;
    TRY(object_check(platform, KIND_PLATFORM));
    platform->object.dispatch_data = data;
    /* Only a mirror has devices by now, and the loader must not be kept waiting for the others. */
    for (const struct driver *driver = NULL;
         platform->mirrored && (driver = platform_next_driver(platform, driver));)
        for (cl_device_id device = driver->devices; device; device = device->next)
            device->object.dispatch_data = data;
    return CL_SUCCESS;
}
