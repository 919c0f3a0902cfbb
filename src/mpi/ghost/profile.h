/* Counts who has served the program's operations, under CSP_PROFILE. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum profiled {
    PROFILED_PUT,
    PROFILED_GET,
    PROFILED_ACCUMULATE,
    PROFILED_GET_ACCUMULATE,
    PROFILED_FETCH_AND_OP,
    PROFILED_COMPARE_AND_SWAP,
    PROFILED_ISEND,
    PROFILED_IRECV,
    PROFILED_KINDS,
};

/* In the program's ranks, from any thread. */
void profile_count(enum profiled kind, bool by_ghost);

/* Collective over the program's world. Its first rank prints the summary. */
void profile_report(void);

/* One line of it, on standard error. */
#define profile_say(format, ...) fprintf(stderr, "yonder: profile: " format "\n", __VA_ARGS__)
