/* Reading Casper's info keys. */
#pragma once

#include "mpi/library.h"

enum { INFO_VALUE_SIZE = MPI_MAX_INFO_VAL + 1 };

static inline bool info_find(MPI_Info info, const char *key, char value[INFO_VALUE_SIZE])
{
    int found = 0;
    return info != MPI_INFO_NULL && mpi.Info_get(info, key, MPI_MAX_INFO_VAL, value, &found) == MPI_SUCCESS &&
           found;
}
