/* Allocating SVM. */
#include "client/api/svm.h"

#include "client/memory/checks.h"

cl_int svm_check_kind(cl_context context, enum allocation_kind kind)
{
    for (cl_uint i = 0; i < context->device_count; i++)
        if (pointer_kind_suits(kind, context->devices[i])) return CL_SUCCESS;
    return CL_INVALID_OPERATION;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    void *address = NULL;
    LOCKED;
    if (!object_is(context, KIND_CONTEXT) || svm_check_kind(context, ALLOCATION_SVM) ||
        flags & ~(cl_svm_mem_flags)DEVICE_ACCESS_FLAGS || memory_check_flags(flags) || size == 0 ||
        alignment & (alignment - 1) || alignment > SVM_PAGE)
        return NULL;
    pointer_allocate(&address, context,
                     &(struct pointer_request){ALLOCATION_SVM, NULL, flags, size, alignment});
    return address;
}

void svm_free(cl_context context, const void *address)
{
    cl_mem allocation = pointer_find(context, address);
    if (pointer_kind(allocation) != ALLOCATION_SVM || allocation->host_pointer != address) return;
    pointer_forget(allocation);
    object_drop(allocation);
}

void clSVMFree(cl_context context, void *address)
{
    LOCKED;
    if (object_is(context, KIND_CONTEXT)) svm_free(context, address);
}
