#include "outside.h"

#include <stdlib.h>

int *series(int count, int first, int step)
{
    int *values = malloc((size_t)count * sizeof *values);
    CHECK(values);
    for (int i = 0; i < count; i++) values[i] = first + i * step;
    return values;
}

void await_series(const volatile int *values, int count, int first, int step)
{
    for (int i = 0; i < count; i++)
        while (values[i] != first + i * step) doze();
}

void meet_outside(void)
{
    if (rank > 0) {
        release(0);
        stay_outside();
        return;
    }
    for (int other = 1; other < size; other++) stay_outside();
    for (int other = 1; other < size; other++) release(other);
}

void await_earlier_ranks(void)
{
    if (rank > 0) stay_outside();
}

void admit_next_rank(void)
{
    if (rank + 1 < size) release(rank + 1);
}
