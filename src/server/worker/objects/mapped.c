#include "server/worker/objects/mapped.h"

#include "base/ranges.h"

#include <sys/mman.h>

cl_int mapped_reserve(struct memory *memory, size_t size, uintptr_t wanted)
{
    if (!size || size > SIZE_MAX / 2) return CL_INVALID_BUFFER_SIZE;
    void *got = mmap((void *)wanted, allocation_span(size), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (wanted ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    if (got == MAP_FAILED) return wanted ? CL_INVALID_HOST_PTR : CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (wanted && (uintptr_t)got != wanted) {
        munmap(got, allocation_span(size));
        return CL_INVALID_HOST_PTR;
    }
    memory->address = got;
    memory->size = size;
    return CL_SUCCESS;
}

static void CL_CALLBACK unmap(cl_mem buffer, void *addresses)
{
    const struct range *range = addresses;
    (void)buffer;
    munmap((void *)range->start, range_size(*range));
    free(addresses);
}

/* The driver may still have commands on the buffer when the client has released it. */
static cl_int make_buffer(struct memory *memory, cl_context context, cl_mem_flags flags,
                          struct range *addresses)
{
    cl_int status;
    cl_mem buffer =
        clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, memory->size, memory->address, &status);
    TRY(status);
    if ((status = clSetMemObjectDestructorCallback(buffer, unmap, addresses)))
        clReleaseMemObject(buffer);
    else
        memory->object.memory = buffer;
    return status;
}

cl_int mapped_make_buffer(struct memory *memory, cl_context context, cl_mem_flags flags)
{
    const struct range all = {(uintptr_t)memory->address,
                              (uintptr_t)memory->address + allocation_span(memory->size)};
    struct range *addresses = blob_copy(BLOB_OF(all));
    const cl_int status = addresses ? make_buffer(memory, context, flags, addresses) : CL_OUT_OF_HOST_MEMORY;
    if (status) free(addresses);
    return status;
}

void mapped_free(struct memory *memory)
{
    munmap(memory->address, allocation_span(memory->size));
}
