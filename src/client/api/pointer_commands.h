/* Copies and fills by address, for SVM and USM alike. The queue has been checked. */
#pragma once

#include "client/memory/place.h"
#include "client/schedule/enqueue.h"

/* The place's memory is null for an address outside all allocations. */
cl_int pointer_place(struct place *place, cl_context context, const void *address, size_t size);

cl_int enqueue_pointer_copy(cl_command_queue queue, cl_command_type type, void *target, const void *source,
                            size_t size, bool blocking, struct events events);
cl_int enqueue_pointer_fill(cl_command_queue queue, cl_command_type type, void *address, size_t size,
                            struct blob pattern, struct events events);
