/* The functions that a preprocessed mpi.h declares under a PMPI_ or PMPIX_ name. */
#pragma once

#include <stddef.h>

enum { MOST_PARAMETERS = 32 };

struct parameter {
    char *type;       /* words and stars, with one space between them */
    char *dimensions; /* such as "[][3]", or empty */
};

struct function {
    char *result, *name; /* the name lacks its P */
    size_t count;
    struct parameter parameters[MOST_PARAMETERS];
};

/* Sorted by name, each once, without the variadic ones. They are kept until the program ends. */
const struct function *declarations_in(const char *source, size_t *count);
