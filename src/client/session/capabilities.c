#include "client/session/capabilities.h"

#include "client/session/facts.h"

#include <fnmatch.h>
#include <stdio.h>

#define FORWARDED_VERSION CL_MAKE_VERSION(3, 0, 0)

/* An extension that is not here may have entry points or host state, so it is hidden. */
static const char *const passed_extensions[] = {
    /* Their entry points, or their properties, are forwarded. */
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_subgroups",
    "cl_khr_create_command_queue",
    "cl_khr_suggested_local_work_size",
    "cl_ext_device_fission",
    "cl_khr_priority_hints",
    "cl_khr_throttle_hints",
    "cl_khr_image2d_from_buffer",
    "cl_khr_depth_images",
    "cl_khr_spir",
    "cl_intel_device_partition_by_names",
    /* They only add queries. */
    "cl_*_device_attribute_query",
    "cl_khr_pci_bus_info",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_spirv_*",
    "cl_intel_spirv_subgroups",
    "cl_arm_core_id",
    /* They only change the kernel language or its compiler. */
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_*_atomics",
    "cl_khr_byte_addressable_store",
    "cl_khr_3d_image_writes",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup_*",
    "cl_khr_work_group_uniform_arithmetic",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_expect_assume",
    "cl_khr_kernel_clock",
    "cl_khr_extended_async_copies",
    "cl_khr_async_work_group_copy_fence",
    "cl_khr_device_enqueue_local_arg_types",
    "cl_khr_select_fprounding_mode",
    "cles_khr_int64",
    "cl_ext_float_atomics",
    "cl_ext_cxx_for_opencl",
    "cl_clang_*",
    "cl_nv_compiler_options",
    "cl_nv_pragma_unroll",
    "cl_nv_copy_opts",
    "cl_amd_fp64",
    "cl_amd_printf",
    "cl_amd_media_ops*",
    "cl_amd_popcnt",
    "cl_amd_vec3",
    "cl_intel_subgroup*",
    "cl_intel_required_subgroup_size",
    "cl_intel_bfloat16*",
    "cl_intel_sigmoid",
    "cl_intel_vec_len_hint",
    "cl_intel_printf",
    "cl_intel_media_block_io",
    "cl_intel_split_work_group_barrier",
    "cl_intel_devicelib_assert",
    "cl_arm_integer_dot_product_*",
};

/* A worker tells the capabilities of USM only where it has found the entry points. */
static bool is_passed(const struct memo *facts, const char *extension)
{
    if (strcmp(extension, "cl_intel_unified_shared_memory") == 0)
        return fact_number(facts, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL);
    for (size_t i = 0; i < COUNT(passed_extensions); i++)
        if (fnmatch(passed_extensions[i], extension, 0) == 0) return true;
    return false;
}

static struct blob fact_of(struct memo **facts, cl_uint name)
{
    const struct memo *fact = memo_find(*facts, BLOB_OF(name));
    return fact ? fact->value : (struct blob){0};
}

static void replace(struct memo **facts, cl_uint name, struct blob value)
{
    if (fact_of(facts, name).size) memo_put(facts, BLOB_OF(name), CL_SUCCESS, value);
}

static void keep_bits(struct memo **facts, cl_uint name, cl_ulong kept)
{
    kept &= fact_number(*facts, name);
    size_t size = fact_of(facts, name).size;
    if (size <= sizeof kept) replace(facts, name, (struct blob){&kept, size});
}

static void filter_extension_text(struct memo **facts)
{
    struct bytes kept = {0};
    char *text = blob_copy(fact_of(facts, CL_DEVICE_EXTENSIONS));
    for (char *rest = text, *name; (name = strsep(&rest, " "));)
        if (is_passed(*facts, name)) bytes_printf(&kept, "%s%s", kept.size ? " " : "", name);
    replace(facts, CL_DEVICE_EXTENSIONS, (struct blob){bytes_text(&kept), strlen(bytes_text(&kept)) + 1});
    free(text);
    bytes_free(&kept);
}

static void filter_versioned_list(struct memo **facts, cl_uint name)
{
    struct bytes kept = {0};
    for (struct cursor in = cursor_over(fact_of(facts, name)); in.left >= sizeof(cl_name_version);) {
        cl_name_version item;
        cursor_read(&in, &item, sizeof item);
        item.name[sizeof item.name - 1] = '\0';
        if (name == CL_DEVICE_OPENCL_C_ALL_VERSIONS ? item.version <= FORWARDED_VERSION
                                                    : is_passed(*facts, item.name))
            bytes_put(&kept, &item, sizeof item);
    }
    replace(facts, name, bytes_blob(&kept));
    bytes_free(&kept);
}

void capabilities_cap_version(struct memo **facts, cl_uint name)
{
    const char *text = fact_of(facts, name).data;
    if (!text || opencl_version_in(text) <= FORWARDED_VERSION) return;
    struct bytes capped = {0};
    size_t before = strcspn(text, "0123456789");
    bytes_printf(&capped, "%.*s3.0%s", (int)before, text,
                 text + before + strspn(text + before, "0123456789."));
    if (!capped.failed) replace(facts, name, (struct blob){capped.data, capped.size + 1});
    bytes_free(&capped);
}

bool capabilities_work_in_place(const struct memo *facts)
{
    const cl_device_type type = fact_number(facts, CL_DEVICE_TYPE);
    return (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU &&
           fact_number(facts, CL_DEVICE_HOST_UNIFIED_MEMORY) &&
           fact_number(facts, CL_DEVICE_ADDRESS_BITS) == 64;
}

/* The host and a device work on copies, so nothing is atomic or concurrent between them. A worker takes host
 * memory for a shared allocation that it could not touch while kernels run. */
static void mask_usm(struct memo **facts)
{
    const cl_ulong access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
    const bool in_place = capabilities_work_in_place(*facts);
    const bool can_share = in_place || fact_number(*facts, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL) ||
                           fact_number(*facts, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL) &
                               CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
    keep_bits(facts, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
              access | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL);
    keep_bits(facts, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, access);
    keep_bits(facts, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, can_share ? access : 0);
    keep_bits(facts, CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, in_place ? access : 0);
    keep_bits(facts, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, 0);
}

void capabilities_mask(struct memo **facts)
{
    const cl_version forwarded = FORWARDED_VERSION;
    mask_usm(facts);
    filter_extension_text(facts);
    filter_versioned_list(facts, CL_DEVICE_EXTENSIONS_WITH_VERSION);
    filter_versioned_list(facts, CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    capabilities_cap_version(facts, CL_DEVICE_VERSION);
    capabilities_cap_version(facts, CL_DEVICE_OPENCL_C_VERSION);
    if (fact_number(*facts, CL_DEVICE_NUMERIC_VERSION) > forwarded)
        replace(facts, CL_DEVICE_NUMERIC_VERSION, BLOB_OF(forwarded));
    keep_bits(facts, CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL);
    keep_bits(facts, CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    keep_bits(facts, CL_DEVICE_HOST_UNIFIED_MEMORY, 0);
}
