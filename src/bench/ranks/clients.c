/* What one server gives 1, 2, 4... and at last all ranks, as OpenCL clients that work at the same time. */
#include "bench/ranks/client.h"
#include "bench/ranks/run.h"
#include "bench/ranks/server.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

struct crowd {
    struct run *run;
    int count;
    struct client *client; /* NULL on a rank that has not joined yet */
    char where[PLACE_SIZE];
    struct problem problem;
};

/* On the root, the rates of all clients together, and of the one that got least. */
struct rates {
    double total[MOST_SAMPLES], least[MOST_SAMPLES];
};

static int next_count(int count)
{
    return count == yonder_bench_size() ? 0 : MIN(2 * count, yonder_bench_size());
}

/* Transfers of `size`, or kernels if that is 0. */
static bool work(struct crowd *crowd, size_t size, double *rate)
{
    unsigned ms = crowd->run->plan.sample_ms;
    return size ? client_transfer(crowd->client, ms, size, rate, &crowd->problem)
                : client_run_kernels(crowd->client, ms, rate, &crowd->problem);
}

/* The first sample warms up, and the second takes its place. */
static bool take_samples(struct crowd *crowd, size_t size, struct rates *rates)
{
    for (unsigned taken = 0; taken <= crowd->run->plan.samples; taken++) {
        double rate = 0;
        yonder_bench_barrier();
        if (!team_agree(MPI_COMM_WORLD, !crowd->client || work(crowd, size, &rate), &crowd->problem))
            return false;
        unsigned slot = MAX(taken, 1) - 1;
        rates->total[slot] = yonder_bench_sum_double(rate, YONDER_BENCH_ROOT);
        rates->least[slot] = yonder_bench_min_double(crowd->client ? rate : HUGE_VAL, YONDER_BENCH_ROOT);
    }
    return true;
}

static bool measure_work(struct crowd *crowd, const char *name, const char *unit, size_t size)
{
    struct rates rates;
    if (!take_samples(crowd, size, &rates)) return false;
    run_record(crowd->run, (struct series){name, unit, crowd->where, "all clients", size, true, rates.total});
    run_record(crowd->run,
               (struct series){name, unit, crowd->where, "slowest client", size, true, rates.least});
    return true;
}

static bool measure_crowd(struct crowd *crowd)
{
    const struct plan *plan = &crowd->run->plan;
    bool takes_part = yonder_bench_rank() < crowd->count;
    if (takes_part && !crowd->client)
        crowd->client = client_open(plan->device, sizes_largest(&plan->client_sizes), &crowd->problem);
    bool is_fine = team_agree(MPI_COMM_WORLD, !takes_part || crowd->client, &crowd->problem) &&
                   measure_work(crowd, "kernel round trips", "1/s", 0);
    for (size_t i = 0; is_fine && i < plan->client_sizes.count; i++)
        is_fine = measure_work(crowd, "write and read", "MB/s", plan->client_sizes.bytes[i]);
    return is_fine;
}

static bool measure_crowds(struct crowd *crowd, const char *server)
{
    for (crowd->count = 1; crowd->count; crowd->count = next_count(crowd->count)) {
        snprintf(crowd->where, sizeof crowd->where, "%d client%s", crowd->count,
                 crowd->count == 1 ? "" : "s");
        run_begin_step(crowd->run, crowd->where, server);
        if (!measure_crowd(crowd)) return false;
    }
    return true;
}

void measure_clients(struct run *run)
{
    struct crowd crowd = {run};
    struct server server;
    if (!server_open(&server, &run->plan, &crowd.problem))
        run_fail(run, "clients", team_host_of(YONDER_BENCH_ROOT), &crowd.problem);
    else if (!measure_crowds(&crowd, server.address))
        run_fail(run, crowd.where, server.address, &crowd.problem);
    client_close(crowd.client);
    team_agree(MPI_COMM_WORLD, true, &crowd.problem); /* the server stays until the last has left */
    server_close(&server);
}

size_t clients_steps(const struct plan *plan)
{
    (void)plan;
    size_t steps = 0;
    for (int count = 1; count; count = next_count(count)) steps++;
    return steps;
}
