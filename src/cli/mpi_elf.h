/* Which MPI an ELF file would bring into a process. */
#pragma once

#include "base/bytes.h"
#include "base/log.h"

#include <limits.h>

struct mpi_use {
    char soname[NAME_MAX + 1]; /* empty if no MPI has been found */
    char path[PATH_MAX];       /* empty if the dynamic loader does not find it */
    bool has_casper;
};

/* Adds what it finds to `use`. Other files than ELF ones add nothing. Fails where no library could stand in
 * for the MPI: it is linked statically, or there are two. */
bool find_mpi_of_elf(const char *path, struct mpi_use *use, struct problem *problem);

/* Adds an MPI library by its file alone. */
bool name_mpi_library(const char *path, struct mpi_use *use, struct problem *problem);

bool is_mpi_library(const char *path);
bool is_casper_library(const char *path);
