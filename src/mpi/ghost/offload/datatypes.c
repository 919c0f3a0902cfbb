#include "mpi/ghost/offload/datatypes.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/protocol.h"

#include <stdlib.h>
#include <string.h>

#ifndef OPEN_MPI
enum { NEEDS_STAGING = true };
#else
enum { NEEDS_STAGING = false };
#endif

struct staging {
    MPI_Datatype type;
    char bytes[];
};

static bool is_predefined(MPI_Datatype type)
{
    widest_count unused;
    int combiner;
#if MPI_VERSION >= 4
    mpi.Type_get_envelope_c(type, &unused, &unused, &unused, &unused, &combiner);
#else
    mpi.Type_get_envelope(type, &unused, &unused, &unused, &combiner);
#endif
    return combiner == MPI_COMBINER_NAMED;
}

/* Even a predefined type may have a gap, as MPI_SHORT_INT does. */
bool type_is_plain(MPI_Datatype type)
{
    MPI_Count size, start, extent;
    mpi.Type_size_x(type, &size);
    mpi.Type_get_extent_x(type, &start, &extent);
    return start == 0 && extent == size && is_predefined(type);
}

MPI_Datatype type_keep(MPI_Datatype type)
{
    MPI_Datatype kept;
    mpi.Type_contiguous(1, type, &kept);
    mpi.Type_commit(&kept);
    return kept;
}

/* MPI's own receive gets a type that it refuses here, and so gives the error. */
static bool is_committed(MPI_Datatype type)
{
    MPI_Request request;
    if (mpi.Recv_init(&request, 1, type, crew.rank, OFFER_TAG, offload_world, &request) != MPI_SUCCESS)
        return false;
    mpi.Request_free(&request);
    return true;
}

struct staging *staging_make(MPI_Datatype type, MPI_Count size)
{
    if (!NEEDS_STAGING || size == 0 || type_is_plain(type) || !is_committed(type)) return NULL;
    struct staging *staging = must_allocate(1, sizeof *staging + (size_t)size);
    staging->type = type_keep(type);
    return staging;
}

void *staging_bytes(struct staging *staging)
{
    return staging->bytes;
}

static void unpack(const char *bytes, MPI_Count size, void *buffer, MPI_Count items, MPI_Datatype type)
{
    mpi.WIDEST(Unpack)(bytes, (widest_count)size, &(widest_count){0}, buffer, (widest_count)items, type,
                       offload_world);
}

/* MPI unpacks only whole items, so the rest of this one is filled up with what the buffer has. */
static void unpack_part(const char *bytes, MPI_Count size, void *item, MPI_Count item_size, MPI_Datatype type)
{
    char *whole = must_allocate(1, (size_t)item_size);
    mpi.WIDEST(Pack)(item, 1, type, whole, (widest_count)item_size, &(widest_count){0}, offload_world);
    unpack(memcpy(whole, bytes, (size_t)size), item_size, item, 1, type);
    free(whole);
}

void staging_finish(struct staging *staging, MPI_Count size, void *buffer)
{
    MPI_Count item_size, start, extent;
    mpi.Type_size_x(staging->type, &item_size);
    mpi.Type_get_extent_x(staging->type, &start, &extent);
    const MPI_Count items = size / item_size, rest = size % item_size;
    if (items) unpack(staging->bytes, size - rest, buffer, items, staging->type);
    if (rest)
        unpack_part(staging->bytes + size - rest, rest, (char *)buffer + items * extent, item_size,
                    staging->type);
    mpi.Type_free(&staging->type);
    free(staging);
}
