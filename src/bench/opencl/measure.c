#include "bench/opencl/measure.h"

#include "base/log.h"
#include "bench/statistics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_as_program(format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE); /* a broken driver may hang in its exit handlers */
}

double median(double *samples, size_t count)
{
    return summarize(samples, count).median;
}

void report(const char *name, double value, const char *unit)
{
    printf("%s %.1f %s\n", name, value, unit);
    fflush(stdout);
}

double measure_in_child(double (*function)(const void *), const void *argument)
{
    int result[2], status;
    double value;
    REQUIRE(pipe(result) == 0, "cannot make a pipe");
    const pid_t child = fork();
    REQUIRE(child >= 0, "cannot fork");
    if (child == 0) {
        alarm(HANG_SECONDS);
        value = function(argument);
        _exit(write(result[1], &value, sizeof value) != sizeof value);
    }
    close(result[1]);
    REQUIRE(waitpid(child, &status, 0) == child, "cannot wait for a measurement");
    if (WIFSIGNALED(status)) die("a measurement was ended by a signal: %s", strsignal(WTERMSIG(status)));
    if (status != 0) _exit(EXIT_FAILURE); /* the child has said why */
    REQUIRE(read(result[0], &value, sizeof value) == sizeof value, "a measurement ended without a result");
    close(result[0]);
    return value;
}
