#include "bench/ranks/run.h"

#include <stdio.h>

void run_begin_step(struct run *run, const char *what, const char *where)
{
    if (run->results) results_progress(++run->step, run->steps, "%s, %s", what, where);
}

void run_record(struct run *run, struct series series)
{
    series.count = run->plan.samples;
    if (run->results) results_add(run->results, &series);
}

void run_skip(struct run *run, const char *what, const char *where, const struct problem *problem)
{
    if (run->results) results_add_failure(run->results, where, "%s: %s", what, problem->text);
}

void run_fail(struct run *run, const char *what, const char *where, const struct problem *problem)
{
    run->has_failed = true;
    run_skip(run, what, where, problem);
}

void describe_pair(struct pair pair, char where[PLACE_SIZE])
{
    snprintf(where, PLACE_SIZE, "%s/%d - %s/%d", team_host_of(pair.first), pair.first,
             team_host_of(pair.second), pair.second);
}
