/* Platforms, contexts and sub-devices. */
#include "fixture.h"

TEST(a_device_names_its_platform_and_type)
{
    assert_ptr_equal(DEVICE_INFO(cl_platform_id, CL_DEVICE_PLATFORM), cl.platform);
    cl_device_type type = DEVICE_INFO(cl_device_type, CL_DEVICE_TYPE);
    cl_device_id first = NULL;
    OK(clGetDeviceIDs(cl.platform, type, 1, &first, NULL));
    assert_ptr_equal(first, cl.device);
    FAILS(CL_INVALID_DEVICE_TYPE, clGetDeviceIDs(cl.platform, 0, 1, &first, NULL));
}

TEST(a_2_x_device_has_svm)
{
    require(cl.version / 100 == 2, "an OpenCL 2.x device");
    assert_true(DEVICE_INFO(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
}

TEST(a_context_from_a_type_has_all_such_devices_and_its_properties)
{
    const cl_context_properties given[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)cl.platform, 0};
    cl_context context = NEW(clCreateContextFromType, given, CL_DEVICE_TYPE_ALL, NULL, NULL);
    cl_uint count = 0;
    OK(clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count));
    assert_int_equal(INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES), count);
    assert_bytes(TEXT(clGetContextInfo, context, CL_CONTEXT_PROPERTIES), given, sizeof given);
}

static void CL_CALLBACK count_context(cl_context context, void *counter)
{
    (void)context;
    count_destruction(NULL, counter);
}

TEST(a_context_lives_as_long_as_its_objects)
{
    static atomic_int destroyed;
    require_version(300);
    cl_context context = new_context();
    cl_mem buffer = NEW(clCreateBuffer, context, 0, SMALL, NULL);
    OK(clSetContextDestructorCallback(context, count_context, &destroyed));
    release_now(context);
    assert_int_equal(atomic_load(&destroyed), 0);
    release_now(buffer);
    await_count(&destroyed, 1);
}

static cl_uint require_partition(cl_device_partition_property scheme)
{
    const cl_device_partition_property *schemes =
        (void *)TEXT(clGetDeviceInfo, cl.device, CL_DEVICE_PARTITION_PROPERTIES);
    size_t size = 0;
    OK(clGetDeviceInfo(cl.device, CL_DEVICE_PARTITION_PROPERTIES, 0, NULL, &size));
    cl_uint units = DEVICE_INFO(cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS);
    require(units > 1 && memmem(schemes, size, &scheme, sizeof scheme),
            "a device that can be split this way");
    return units;
}

static void check_single_unit(cl_device_id part)
{
    assert_ptr_equal(INFO(cl_device_id, clGetDeviceInfo, part, CL_DEVICE_PARENT_DEVICE), cl.device);
    assert_int_equal(INFO(cl_uint, clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    cl.device = part;
    cl.context = new_context();
    cl.queue = new_queue(0);
    assert_advances(built(advance_source, NULL));
}

TEST(equal_parts_run_kernels)
{
    cl_uint units = require_partition(CL_DEVICE_PARTITION_EQUALLY);
    const cl_device_partition_property scheme[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id *parts = host_zeros(units * sizeof(cl_device_id));
    cl_uint count = 0;
    OK(clCreateSubDevices(cl.device, scheme, 0, NULL, &count));
    assert_int_equal(count, units);
    OK(clCreateSubDevices(cl.device, scheme, count, parts, NULL));
    for (cl_uint i = 0; i < count; i++) KEEP(parts[i]);
    assert_bytes(TEXT(clGetDeviceInfo, parts[1], CL_DEVICE_PARTITION_TYPE), scheme, sizeof scheme);
    check_single_unit(parts[1]);
}

TEST(a_part_by_count_is_reference_counted_and_runs_kernels)
{
    require_partition(CL_DEVICE_PARTITION_BY_COUNTS);
    const cl_device_partition_property scheme[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part = NULL;
    OK(clCreateSubDevices(cl.device, scheme, 1, &part, NULL));
    OK(clRetainDevice(KEEP(part)));
    assert_int_equal(INFO(cl_uint, clGetDeviceInfo, part, CL_DEVICE_REFERENCE_COUNT), 2);
    OK(clReleaseDevice(part));
    check_single_unit(part);
}

TEST(a_program_for_a_device_runs_on_its_part)
{
    require_partition(CL_DEVICE_PARTITION_BY_COUNTS);
    const cl_device_partition_property scheme[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    cl_device_id both[] = {cl.device, NULL};
    OK(clCreateSubDevices(cl.device, scheme, 1, &both[1], NULL));
    KEEP(both[1]);
    cl.context = NEW(clCreateContext, NULL, 2, both, NULL, NULL);
    cl.queue = NEW(clCreateCommandQueue, cl.context, both[1], 0);
    cl_program program = source_program(advance_source);
    OK(clBuildProgram(program, 1, &cl.device, NULL, NULL, NULL));
    assert_advances(program);
}

TEST(the_fission_extension_splits_a_device)
{
    /* ocl-icd gives these addresses for any driver, and they crash where it has no such functions. */
    bool forwarded = strstr(TEXT(clGetPlatformInfo, cl.platform, CL_PLATFORM_EXTENSIONS), "cl_wwu_dcl");
    require(forwarded || has_extension("cl_ext_device_fission"), "cl_ext_device_fission");
    require_partition(CL_DEVICE_PARTITION_BY_COUNTS);
    const cl_device_partition_property_ext scheme[] = {CL_DEVICE_PARTITION_BY_COUNTS_EXT, 1, 0, 0};
    cl_device_id part = NULL;
    OK(EXTENSION(clCreateSubDevicesEXT)(cl.device, scheme, 1, &part, NULL));
    OK(EXTENSION(clRetainDeviceEXT)(KEEP(part)));
    OK(EXTENSION(clReleaseDeviceEXT)(part));
    check_single_unit(part);
}

TEST(the_queue_extension_takes_properties)
{
    const cl_queue_properties_khr given[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl.queue = NEW(EXTENSION(clCreateCommandQueueWithPropertiesKHR), cl.context, cl.device, given);
    assert_int_equal(INFO(cl_bitfield, clGetCommandQueueInfo, cl.queue, CL_QUEUE_PROPERTIES), given[1]);
    assert_words(word_buffer(3), 3);
}

TEST(an_unknown_extension_function_has_no_address)
{
    assert_null(clGetExtensionFunctionAddressForPlatform(cl.platform, "clNoSuchFunctionKHR"));
}
