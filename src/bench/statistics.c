#include "bench/statistics.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double quantile(const double *sorted, size_t count, double share)
{
    const double position = share * (double)(count - 1);
    const size_t below = (size_t)position, above = below + (below + 1 < count);
    return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

struct summary summarize(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, ascending);
    return (struct summary){quantile(samples, count, 0.25), quantile(samples, count, 0.5),
                            quantile(samples, count, 0.75)};
}

double spread_percent(struct summary summary)
{
    return summary.median != 0 ? 50 * (summary.high - summary.low) / fabs(summary.median) : 0;
}
