/* One run of the benchmark. Every rank goes through all of its steps, and the root keeps the results. */
#pragma once

#include "bench/ranks/plan.h"
#include "bench/results.h"

#include <yonder/bench.h>

enum { PLACE_SIZE = 192 };

struct run {
    struct plan plan;
    yonder_bench_uuid id;
    struct results *results; /* NULL except on the root */
    size_t step, steps;
    bool has_failed; /* something broke, as opposed to not being there */
};

void run_begin_step(struct run *run, const char *what, const char *where);
/* Takes the plan's number of samples. */
void run_record(struct run *run, struct series series);
void run_skip(struct run *run, const char *what, const char *where, const struct problem *problem);
void run_fail(struct run *run, const char *what, const char *where, const struct problem *problem);

struct meeting {
    struct pair pair;
    MPI_Comm comm; /* MPI_COMM_NULL on the other ranks */
    char where[PLACE_SIZE];
};

/* Collective. Calls `measure` on every rank, for one pair of the plan after another. */
void run_each_pair(struct run *run, void (*measure)(struct run *run, const struct meeting *meeting));

/* The parts, each with the number of steps that it will take. */
void measure_transports(struct run *run);
size_t transports_steps(const struct plan *plan);
void measure_overlap(struct run *run);
size_t overlap_steps(const struct plan *plan);
void measure_clients(struct run *run);
size_t clients_steps(const struct plan *plan);
