#include "server/worker/objects/devices.h"

#include "server/worker/objects/info.h"
#include "server/worker/objects/usage.h"

#include <sys/param.h>

enum { MOST_PLATFORMS = 64, MOST_DEVICES = 256 };

/* The queries that are answered ahead, so that they cost the client no round trip. It asks for any others. */
static const struct {
    cl_uint first, last;
    cl_version since;
} usual_queries[] = {
    {CL_DEVICE_TYPE, CL_DEVICE_EXTENSIONS, 0},
    {CL_DEVICE_DOUBLE_FP_CONFIG, CL_DEVICE_OPENCL_C_VERSION, 0},
    {CL_DEVICE_LINKER_AVAILABLE, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, CL_MAKE_VERSION(1, 2, 0)},
    {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
     CL_MAKE_VERSION(2, 0, 0)},
    {CL_DEVICE_NUMERIC_VERSION, CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, CL_MAKE_VERSION(3, 0, 0)},
};

static const char *platform_filter;
static uint64_t device_count;

uint64_t devices_count(void)
{
    return device_count;
}

const char *devices_filter(void)
{
    return platform_filter;
}

void *device_function(const struct device *device, const char *name)
{
    return device_at_least(device, 1, 2) ? clGetExtensionFunctionAddressForPlatform(device->platform, name)
                                         : NULL;
}

static void put_facts(const struct device *device, cl_uint first, cl_uint last, struct bytes *out)
{
    struct bytes value = {0};
    for (cl_uint name = first; name <= last; name++) {
        if (name == CL_DEVICE_PARENT_DEVICE) continue;
        cl_int status = GET_INFO(&value, clGetDeviceInfo, device->object.device, name);
        usage_cap_answer(name, &value);
        WIRE_PUT(out, fact, name, status, bytes_blob(&value));
    }
    bytes_free(&value);
}

void device_describe(const struct device *device, struct bytes *out)
{
    WIRE_PUT(out, device, device->object.id);
    for (size_t i = 0; i < COUNT(usual_queries) && device->version >= usual_queries[i].since; i++)
        put_facts(device, usual_queries[i].first, usual_queries[i].last, out);
    if (device->usm.free)
        put_facts(device, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                  CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, out);
}

/* OpenCL 1.0 did not ask for it. Oclgrind runs kernels inside its calls, and takes no locks. */
static bool is_thread_safe(const struct device *device)
{
    char name[64] = "";
    clGetPlatformInfo(device->platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return device_at_least(device, 1, 1) && strcmp(name, "Oclgrind") != 0;
}

static struct device *add_device(uint64_t id, cl_device_id handle, cl_platform_id platform,
                                 struct device *parent)
{
    struct device *device = object_add(id, KIND_DEVICE, sizeof *device, parent ? &parent->object : NULL);
    struct bytes version = {0};
    cl_bool unified = CL_FALSE;
    cl_device_type type = 0;
    clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    GET_INFO(&version, clGetDeviceInfo, handle, CL_DEVICE_VERSION);
    clGetDeviceInfo(handle, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
    device->object.device = handle;
    device->platform = platform;
    device->version = opencl_version_in(bytes_text(&version));
    device->root_id = parent ? parent->root_id : id;
    device->index = parent ? parent->index : NOT_SERVED;
    device->unified = unified;
    device->is_cpu = (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
    if (device_at_least(device, 1, 2)) device->usm = usm_of(platform, handle);
    device->thread_safe = is_thread_safe(device);
    bytes_free(&version);
    return device;
}

static void add_platform(cl_platform_id platform)
{
    cl_device_id handles[MOST_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, handles, &count) != CL_SUCCESS) return;
    for (cl_uint i = 0; i < MIN(count, MOST_DEVICES) && device_count + 1 < ID_STRIDE; i++)
        add_device(++device_count, handles[i], platform, NULL);
}

static bool is_our_own(cl_platform_id platform)
{
    char suffix[sizeof YONDER_ICD_SUFFIX] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_ICD_SUFFIX_KHR, sizeof suffix, suffix, NULL);
    return memcmp(suffix, YONDER_ICD_SUFFIX, sizeof suffix) == 0;
}

void devices_load(const char *filter, bool first_only, struct problem *problem)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    struct bytes name = {0}, others = {0};
    platform_filter = filter;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS) count = 0;
    for (cl_uint i = 0; i < MIN(count, MOST_PLATFORMS) && !(first_only && device_count); i++) {
        if (is_our_own(platforms[i])) continue;
        GET_INFO(&name, clGetPlatformInfo, platforms[i], CL_PLATFORM_NAME);
        if (strstr(bytes_text(&name), filter))
            add_platform(platforms[i]);
        else
            bytes_printf(&others, "%s'%s'", others.size ? ", " : "", bytes_text(&name));
    }
    if (device_count == 0 && others.size)
        problem_set(problem, "no OpenCL platform with a device has '%s' in its name; choose from %s", filter,
                    bytes_text(&others));
    else if (device_count == 0)
        problem_set(problem,
                    "no native OpenCL driver offers a device; install your GPU's driver, or the package "
                    "pocl-opencl-icd for the CPU");
    bytes_free(&name);
    bytes_free(&others);
}

cl_int device_partition(struct device *parent, const cl_device_partition_property *properties,
                        uint64_t first_id, struct bytes *out)
{
    cl_device_id parts[ID_STRIDE];
    cl_uint count = 0;
    TRY(DRIVER(clCreateSubDevices(parent->object.device, properties, 0, NULL, &count)));
    if (count > ID_STRIDE) return CL_OUT_OF_RESOURCES;
    if (first_id) TRY(DRIVER(clCreateSubDevices(parent->object.device, properties, count, parts, NULL)));
    WIRE_PUT(out, value, BLOB_OF(count));
    for (cl_uint i = 0; first_id && i < count; i++)
        device_describe(add_device(first_id + i, parts[i], parent->platform, parent), out);
    return CL_SUCCESS;
}
