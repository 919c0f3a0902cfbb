#include "cli/observe.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "client/notes.h"
#include "client/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALLS_SHOWN = 5 };

/* Descendants open it by a path, since they may have closed what they inherited. */
static int open_notes(const char *variable)
{
    char path[64];
    int fd = memfd_create("yonder-notes", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    setenv(variable, path, 1);
    return fd;
}

/* Every later event has a comma before it. Perfetto also opens a trace that lacks its closing bracket. */
static int open_trace(const char *path)
{
    static const char first[] =
        "[{\"ph\":\"M\",\"pid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"yonder run\"}}";
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    char *absolute = fd >= 0 && write_all(fd, first, strlen(first)) ? realpath(path, NULL) : NULL;
    if (!absolute) return complain(-1, "cannot write the trace %s: %s", path, strerror(errno));
    setenv("YONDER_RUN_TRACE", absolute, 1);
    free(absolute);
    return fd;
}

int observation_open(struct observation *observation, bool stats, const char *trace)
{
    *observation = (struct observation){.notes = open_notes("YONDER_RUN_NOTES"),
                                        .stats = stats ? open_notes("YONDER_RUN_STATS") : -1,
                                        .trace = trace ? open_trace(trace) : -1,
                                        .start = clock_now()};
    return trace && observation->trace < 0;
}

static void warn_of_fallback(int notes)
{
    struct bytes text = {0};
    if (bytes_read_file(&text, notes, SIZE_MAX) && strchr(bytes_text(&text), BUILD_FAILED) &&
        !strchr(bytes_text(&text), KERNEL_RAN))
        log_warning(
            "an OpenCL build failed and no kernel ran, so the program may have fallen back to the CPU; "
            "YONDER_LOG=info shows the build log");
    bytes_free(&text);
}

/* ---- --stats ---- */

static void add_cost(struct call_cost *sum, const struct call_cost *cost)
{
    sum->calls += cost->calls;
    sum->time += cost->time;
    sum->round_trips += cost->round_trips;
    sum->time_waiting += cost->time_waiting;
    sum->commands += cost->commands;
    sum->kernels += cost->kernels;
    sum->bytes_sent += cost->bytes_sent;
    sum->bytes_received += cost->bytes_received;
}

/* Adds up the processes' entries for each function, and their totals. Returns how many functions there are.
 */
static size_t merge_costs(struct call_cost *costs, size_t count, struct call_cost *totals)
{
    size_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        struct call_cost cost = costs[i];
        cost.name[sizeof cost.name - 1] = '\0';
        log_make_printable(cost.name);
        totals->time_waiting += cost.time_waiting;
        size_t same = 0;
        while (same < merged && strcmp(costs[same].name, cost.name) != 0) same++;
        if (!*cost.name)
            add_cost(totals, &cost);
        else if (same < merged)
            add_cost(&costs[same], &cost);
        else
            costs[merged++] = cost;
    }
    return merged;
}

static int longest_first(const void *a, const void *b)
{
    uint64_t first = ((const struct call_cost *)a)->time, second = ((const struct call_cost *)b)->time;
    return (first < second) - (first > second);
}

static double seconds(uint64_t time)
{
    return (double)time / SECOND;
}

static void print_costs(struct call_cost *costs, size_t count, int64_t duration)
{
    struct call_cost totals = {0};
    count = merge_costs(costs, count, &totals);
    qsort(costs, count, sizeof *costs, longest_first);
    fprintf(stderr,
            "yonder: %lu round trips; %.3f s of %.3f s spent waiting for nodes\n"
            "yonder: %lu commands, %lu of them kernels; %.3f MB sent, %.3f MB received\n"
            "yonder: %-34s %10s %10s %12s\n",
            totals.round_trips, seconds(totals.time_waiting), seconds((uint64_t)duration), totals.commands,
            totals.kernels, (double)totals.bytes_sent / 1e6, (double)totals.bytes_received / 1e6,
            "the calls that cost most", "seconds", "calls", "round trips");
    for (size_t i = 0; i < count && i < CALLS_SHOWN; i++)
        fprintf(stderr, "yonder: %-34s %10.3f %10lu %12lu\n", costs[i].name, seconds(costs[i].time),
                costs[i].calls, costs[i].round_trips);
}

static void print_stats(const struct observation *observation)
{
    struct bytes costs = {0};
    if (bytes_read_file(&costs, observation->stats, SIZE_MAX) && costs.size)
        print_costs((struct call_cost *)(void *)costs.data, costs.size / sizeof(struct call_cost),
                    clock_now() - observation->start);
    else
        complain(0, "no statistics: the program has not used OpenCL, or has not ended through exit()");
    bytes_free(&costs);
}

void observation_close(const struct observation *observation)
{
    warn_of_fallback(observation->notes);
    if (observation->stats >= 0) print_stats(observation);
    if (observation->trace >= 0 && !write_all(observation->trace, "]\n", 2))
        complain(0, "cannot finish the trace: %s", strerror(errno));
}
