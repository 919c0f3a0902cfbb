#include "bench/ranks/run.h"

#include "bench/progress.h"

#include <stdio.h>

void run_begin_step(struct run *run, const char *what, const char *where)
{
    if (run->results) progress_show(++run->step, run->steps, "%s, %s", what, where);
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

void run_each_pair(struct run *run, void (*measure)(struct run *run, const struct meeting *meeting))
{
    for (size_t i = 0; i < run->plan.pair_count; i++) {
        const struct pair pair = run->plan.pairs[i];
        struct meeting meeting = {pair, team_join(pair)};
        snprintf(meeting.where, sizeof meeting.where, "%s/%d - %s/%d", team_host_of(pair.first), pair.first,
                 team_host_of(pair.second), pair.second);
        measure(run, &meeting);
        team_leave(&meeting.comm);
    }
}
