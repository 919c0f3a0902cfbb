/* Measures the OpenCL path to each node, beside this machine's own driver. */
#pragma once

#include "bench/results.h"

struct survey {
    char *program;   /* bench-opencl */
    const char *icd; /* Yonder's */
    const char **nodes;
    size_t node_count;
    bool quick;
};

/* Returns whether everything was measured. What was not is among the results' failures. */
bool survey_run(const struct survey *survey, struct results *results);
