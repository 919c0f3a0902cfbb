#include "cli/mpi_family.h"

#include "base/bytes.h"

#include <stdlib.h>

const struct family families[] = {
    {"mpich", "MPICH", {"libmpich.so.12", "libmpi.so.12"}, "MPI_LOCALNRANKS"},
    {"openmpi", "Open MPI", {"libmpi.so.40", "libmpi.so.20"}, "OMPI_COMM_WORLD_SIZE"},
};

const struct family *family_named(const char *name)
{
    for (size_t i = 0; i < COUNT(families); i++)
        if (strcmp(name, families[i].name) == 0) return &families[i];
    return NULL;
}

const struct family *family_of_library(const char *soname)
{
    for (size_t i = 0; i < COUNT(families); i++)
        for (size_t j = 0; j < COUNT(families[i].sonames); j++)
            if (strcmp(soname, families[i].sonames[j]) == 0) return &families[i];
    return NULL;
}

const struct family *family_of_launcher(void)
{
    const struct family *found = NULL;
    for (size_t i = 0; i < COUNT(families); i++) {
        if (!getenv(families[i].launcher_variable)) continue;
        if (found) return NULL; /* one runs inside the other */
        found = &families[i];
    }
    return found;
}
