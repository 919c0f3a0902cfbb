/* What CCI's programs share. A function that fails says why, and ends the process with status 1. */
#pragma once

#include <cci.h>
#include <getopt.h>
#include <stdbool.h>

/* The command line */

/* Each program defines it. */
extern const char usage[];

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_usage(const char *cause);

/* getopt_long, which handles --help, unknown options and operands itself. `long_options` may be NULL. */
int next_flag(int argc, char **argv, const char *letters, const struct option *long_options);
uint32_t parse_number(const char *text, uint32_t least);
/* Also prints the choice. */
cci_conn_attribute_t parse_attribute(const char *text);

/* The library */

void check(int status, const char *call);
void start_library(void);
void stop_library(void);
