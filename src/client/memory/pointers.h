/* A context's allocations of SVM and USM, by their addresses. */
#pragma once

#include "client/memory/memory.h"
#include "client/memory/placement.h"

/* The allocation that has the address, or NULL. */
cl_mem pointer_find(cl_context context, const void *address);
/* The same, but one past its end will do, too. */
cl_mem pointer_find_loosely(cl_context context, const void *address);
bool pointer_is_within(cl_mem allocation, const void *address, size_t size);

static inline size_t pointer_offset(cl_mem allocation, const void *address)
{
    return (uintptr_t)address - (uintptr_t)allocation->host_pointer;
}

static inline enum allocation_kind pointer_kind(cl_mem allocation)
{
    return allocation ? placement_of(allocation)->kind : 0;
}

/* Whether the device can use allocations of that kind. */
bool pointer_kind_suits(enum allocation_kind kind, cl_device_id device);
/* The kinds that the context has had. */
unsigned pointer_kinds_in(cl_context context);

struct pointer_request {
    enum allocation_kind kind;
    cl_device_id device; /* may be NULL */
    cl_mem_flags flags;
    size_t size, alignment;
};

/* The request has been checked. */
cl_int pointer_allocate(void **address, cl_context context, const struct pointer_request *request);
/* Takes the allocation out of its context, and gives the caller that hold on it. */
void pointer_forget(cl_mem allocation);

void pointers_visit(cl_context context, void (*visit)(cl_mem allocation, void *data), void *data);
