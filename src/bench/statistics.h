/* What a set of samples comes to. Quartiles, because a few samples are always far off. */
#pragma once

#include <stddef.h>

struct summary {
    double low, median, high; /* the quartiles */
};

/* Sorts the samples, of which there is at least one. */
struct summary summarize(double *samples, size_t count);

/* Half the distance between the outer quartiles, in percent of the median. */
double spread_percent(struct summary summary);
