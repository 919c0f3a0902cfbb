/* opencl-cost CASE...: what the first OpenCL platform charges for common calls.
 *
 * Runs each case in a fresh process, and prints the median of the samples that fit in its time.
 * Exits with 1 on wrong data, an OpenCL error or a hang. */
#include "cases.h"
#include "measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS_PER_CASE = 2, MAX_SAMPLES = 5000 };

static double median_sample(const void *argument)
{
    static double samples[MAX_SAMPLES];
    const struct bench_case *chosen = argument;
    struct rig rig = {0};
    if (chosen->bytes) rig_open_devices(&rig, chosen->bytes, chosen->devices);
    chosen->sample(&rig, WARM_UP_SEED);

    const double end = seconds_now() + SECONDS_PER_CASE;
    cl_uint count = 0;
    do {
        samples[count] = chosen->sample(&rig, count + 1);
    } while (++count < MAX_SAMPLES && seconds_now() < end);
    return median(samples, count);
}

static _Noreturn void usage(void)
{
    fputs("usage: opencl-cost CASE...\ncases:", stderr);
    for (size_t i = 0; i < bench_case_count; i++) fprintf(stderr, " %s", bench_cases[i].name);
    fputc('\n', stderr);
    exit(2);
}

static const struct bench_case *find_case(const char *name)
{
    for (size_t i = 0; i < bench_case_count; i++)
        if (strcmp(bench_cases[i].name, name) == 0) return &bench_cases[i];
    usage();
}

int main(int argc, char **argv)
{
    if (argc < 2) usage();
    for (int i = 1; i < argc; i++) {
        const struct bench_case *chosen = find_case(argv[i]);
        report(chosen->name, measure_in_child(median_sample, chosen), chosen->unit);
    }
    return EXIT_SUCCESS;
}
