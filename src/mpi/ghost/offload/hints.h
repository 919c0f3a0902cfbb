/* Casper's info keys for communicators. */
#pragma once

#include "mpi/library.h"

#include <stdint.h>

struct hints {
    bool only_predefined_types; /* datatype_used */
    bool limits_wildcards;      /* wildcard_used */
    bool registers_memory;      /* shmbuf_regist */
    int64_t least_size;         /* offload_min_msgsz */
};

struct hints hints_by_default(void);
/* Overrules those hints for which `info` has a key. */
void hints_read(struct hints *hints, MPI_Info info);

static inline bool hints_allow_offloading(const struct hints *hints)
{
    return hints->only_predefined_types && hints->limits_wildcards;
}
