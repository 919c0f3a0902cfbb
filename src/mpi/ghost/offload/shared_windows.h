/* Windows from MPI_Win_allocate_shared under `shmbuf_regist`, whose memory the ghosts map. */
#pragma once

#include <stddef.h>

/* Where this rank's ghost has the buffer; NULL unless all of it is in such a window. */
void *address_in_ghost(const void *buffer, size_t size);
