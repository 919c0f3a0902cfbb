/* Memory that the ranks of a node share. One makes it, others attach by its name, and then the name goes. */
#pragma once

#include "base/log.h"
#include "mpi/library.h"

enum { SEGMENT_NAME_SIZE = 40 };

/* Zeroed, and backed at once, so that a full /dev/shm is an error here and no SIGBUS later. These return NULL
 * with a problem. munmap frees the memory. */
void *segment_make(size_t size, char name[SEGMENT_NAME_SIZE], struct problem *problem);
void *segment_attach(const char *name, size_t size, struct problem *problem);
/* Adds a part at `offset`, and maps only that. */
void *segment_extend(const char *name, size_t offset, size_t size, struct problem *problem);
void segment_forget_name(const char *name);

/* Collective: makes one, attaches every other rank, and forgets the name. */
void *segment_share(MPI_Comm node, size_t size, struct problem *problem);
/* The same for one of `size` bytes that is used as a file. Returns its descriptor, or -1 with a problem. */
int segment_share_as_file(MPI_Comm node, size_t size, struct problem *problem);
