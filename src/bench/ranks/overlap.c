/* How long an operation takes while the rank at its other end computes, with and without the progress thread.
 * Where nothing overlaps, it lasts until the computation ends. */
#include "base/bytes.h"
#include "base/clock.h"
#include "bench/ranks/pattern.h"
#include "bench/ranks/run.h"

#include <stdlib.h>
#include <sys/param.h>

/* Long enough for the target to have left MPI. */
#define HEAD_START (500 * MICROSECOND)

enum { ORIGIN, TARGET };
enum { WITHOUT_YONDER, WITH_YONDER, VARIANTS };

static const char *const variant_names[VARIANTS] = {"without Yonder", "with Yonder"};

struct trial {
    MPI_Comm comm;
    int side;
    MPI_Win window;
    uint8_t *data; /* in the window, if there is one */
    size_t size;
    uint64_t seed;
    unsigned compute_ms;
};

struct operation {
    const char *name;
    bool needs_window;
    void (*perform)(const struct trial *trial);
    bool (*undergo)(const struct trial *trial, struct problem *problem);
};

/* What the origin tells all the others. */
struct outcome {
    enum { COMPLETE, IMPOSSIBLE, BROKEN } state;
    struct problem problem;
    double times[MOST_SIZES][VARIANTS][MOST_SAMPLES];
};

static void compute(const struct trial *trial)
{
    yonder_bench_timer timer;
    MPI_Barrier(trial->comm);
    yonder_bench_timer_start(&timer);
    while (yonder_bench_timer_ms(&timer) < trial->compute_ms + (double)HEAD_START / MILLISECOND) continue;
}

static void send_message(const struct trial *trial)
{
    MPI_Send(trial->data, (int)trial->size, MPI_BYTE, TARGET, 0, trial->comm);
}

static bool receive_message(const struct trial *trial, struct problem *problem)
{
    MPI_Request request;
    MPI_Irecv(trial->data, (int)trial->size, MPI_BYTE, ORIGIN, 0, trial->comm, &request);
    compute(trial);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(trial->comm);
    return pattern_check(trial->data, trial->size, trial->seed, problem);
}

static void put(const struct trial *trial)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, trial->window);
    MPI_Put(trial->data, (int)trial->size, MPI_BYTE, TARGET, 0, (int)trial->size, MPI_BYTE, trial->window);
    MPI_Win_unlock(TARGET, trial->window);
}

static bool undergo_put(const struct trial *trial, struct problem *problem)
{
    compute(trial);
    MPI_Barrier(trial->comm);
    MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, trial->window);
    bool is_right = pattern_check(trial->data, trial->size, trial->seed, problem);
    MPI_Win_unlock(TARGET, trial->window);
    return is_right;
}

static const struct operation operations[] = {
    {"send to a busy rank", false, send_message, receive_message},
    {"put to a busy rank", true, put, undergo_put},
};

static double time_operation(const struct operation *operation, const struct trial *trial)
{
    pattern_fill(trial->data, trial->size, trial->seed);
    MPI_Barrier(trial->comm);
    nanosleep(&(struct timespec){.tv_nsec = HEAD_START}, NULL);
    yonder_bench_timer timer;
    yonder_bench_timer_start(&timer);
    operation->perform(trial);
    yonder_bench_timer_freeze(&timer);
    MPI_Barrier(trial->comm);
    return yonder_bench_timer_us(&timer);
}

static bool take_sample(const struct operation *operation, struct trial *trial, int variant, double *time,
                        struct problem *problem)
{
    trial->seed++;
    MPI_Pcontrol(variant == WITH_YONDER);
    if (trial->side == ORIGIN) *time = time_operation(operation, trial);
    bool is_right = trial->side == ORIGIN || operation->undergo(trial, problem);
    MPI_Pcontrol(0);
    return team_agree(trial->comm, is_right, problem);
}

/* The variants take turns, so that a change in the machine's load meets both. The first samples warm up. */
static bool take_samples(const struct plan *plan, const struct operation *operation, struct trial *trial,
                         struct outcome *outcome)
{
    for (size_t i = 0; i < plan->overlap_sizes.count; i++) {
        trial->size = plan->overlap_sizes.bytes[i];
        for (unsigned taken = 0; taken <= plan->samples; taken++)
            for (int variant = 0; variant < VARIANTS; variant++)
                if (!take_sample(operation, trial, variant, &outcome->times[i][variant][MAX(taken, 1) - 1],
                                 &outcome->problem))
                    return false;
    }
    return true;
}

/* Whether there can be a window depends on the network, and on the MPI's settings. */
static bool open_window(struct trial *trial, size_t size, struct problem *problem)
{
    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_RETURN);
    int status =
        MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, trial->comm, (void *)&trial->data, &trial->window);
    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_ARE_FATAL);
    if (status != MPI_SUCCESS) {
        char cause[MPI_MAX_ERROR_STRING];
        MPI_Error_string(status, cause, &(int){0});
        problem_set(problem, "this MPI cannot make a window between them: %s", cause);
    }
    return team_agree(trial->comm, status == MPI_SUCCESS, problem);
}

static void measure_operation(const struct plan *plan, const struct operation *operation, MPI_Comm comm,
                              struct outcome *outcome)
{
    struct trial trial = {comm, .compute_ms = plan->compute_ms};
    size_t largest = sizes_largest(&plan->overlap_sizes);
    MPI_Comm_rank(comm, &trial.side);
    if (!operation->needs_window) {
        trial.data = team_allocate(largest, 1);
    } else if (!open_window(&trial, largest, &outcome->problem)) {
        outcome->state = IMPOSSIBLE;
        return;
    }
    if (!take_samples(plan, operation, &trial, outcome)) outcome->state = BROKEN;
    if (operation->needs_window)
        MPI_Win_free(&trial.window);
    else
        free(trial.data);
}

static void record(struct run *run, const char *name, const char *where, const struct outcome *outcome)
{
    const struct sizes *sizes = &run->plan.overlap_sizes;
    if (outcome->state == IMPOSSIBLE) run_skip(run, name, where, &outcome->problem);
    if (outcome->state == BROKEN) run_fail(run, name, where, &outcome->problem);
    for (size_t i = 0; outcome->state == COMPLETE && i < sizes->count; i++)
        for (int variant = 0; variant < VARIANTS; variant++)
            run_record(run, (struct series){name, "us", where, variant_names[variant], sizes->bytes[i], false,
                                            outcome->times[i][variant]});
}

static void measure_pair(struct run *run, const struct meeting *meeting)
{
    for (size_t i = 0; i < COUNT(operations); i++) {
        struct outcome *outcome = team_allocate(1, sizeof *outcome);
        run_begin_step(run, operations[i].name, meeting->where);
        if (meeting->comm != MPI_COMM_NULL)
            measure_operation(&run->plan, &operations[i], meeting->comm, outcome);
        team_broadcast(outcome, sizeof *outcome, meeting->pair.first);
        record(run, operations[i].name, meeting->where, outcome);
        free(outcome);
    }
}

void measure_overlap(struct run *run)
{
    run_each_pair(run, measure_pair);
}

size_t overlap_steps(const struct plan *plan)
{
    return plan->pair_count * COUNT(operations);
}
