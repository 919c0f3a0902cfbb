#include "scenario.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int rank, size;
int asked_level = MPI_THREAD_SINGLE, provided_level = MPI_THREAD_SINGLE;

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: failed on rank %d: %s\n", basename(file), line, rank, text);
    fflush(NULL);
    _exit(1); /* MPI_Abort can lose what has been printed */
}

void check_equal_at(const char *file, int line, const char *text, long long actual, long long expected)
{
    if (actual != expected) fail_at(file, line, "%s is %lld, not %lld", text, actual, expected);
}

void doze(void)
{
    usleep(500);
}

static const char *signal_path(int addressee, int number)
{
    static _Thread_local char path[64];
    snprintf(path, sizeof path, "release-%d-%d", addressee, number);
    return path;
}

void stay_outside(void)
{
    static int releases;
    while (access(signal_path(rank, releases), F_OK) != 0) doze();
    releases++;
}

void release(int other)
{
    for (int number = 0; mkdir(signal_path(other, number), 0700) != 0; number++) CHECK(errno == EEXIST);
}
