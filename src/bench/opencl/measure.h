/* Clocks, medians and failure, for the benchmark programs. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

enum { HANG_SECONDS = 120 };

#define REQUIRE(condition, why) ((condition) ? (void)0 : die("%s", why))

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sorts the samples. */
double median(double *samples, size_t count);

/* Prints the line "name value unit", which bench/run reads. */
void report(const char *name, double value, const char *unit);

/* Calls function(argument) in a child process, and dies if that fails or hangs. */
double measure_in_child(double (*function)(const void *), const void *argument);
