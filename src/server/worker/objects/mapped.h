/* Memory that we map ourselves, with a buffer on it. A driver for the CPU works in such memory as it is, so
 * it can lie wherever the client wants it. */
#pragma once

#include "server/worker/objects/objects.h"

/* Sets the address and the size. Gives CL_INVALID_HOST_PTR if `wanted` is taken; 0 is anywhere. */
cl_int mapped_reserve(struct memory *memory, size_t size, uintptr_t wanted);
/* Makes the buffer, with whose end the memory goes. It only calls the driver. */
cl_int mapped_make_buffer(struct memory *memory, cl_context context, cl_mem_flags flags);
/* For memory without a buffer. */
void mapped_free(struct memory *memory);
