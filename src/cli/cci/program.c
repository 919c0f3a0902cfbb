#include "cli/cci/program.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_as_program(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void fail_usage(const char *cause)
{
    if (cause) fprintf(stderr, "%s: %s\n", program_invocation_short_name, cause);
    fputs(usage, stderr);
    exit(EXIT_FAILURE);
}

int next_flag(int argc, char **argv, const char *letters, const struct option *long_options)
{
    static const struct option none[1];
    if (optind < argc && strcmp(argv[optind], "--help") == 0) exit(fputs(usage, stdout) < 0);
    int flag = getopt_long(argc, argv, letters, long_options ? long_options : none, NULL);
    if (flag == '?') fail_usage(NULL);
    if (flag == -1 && optind < argc) fail("unexpected '%s'; see --help", argv[optind]);
    return flag;
}

uint32_t parse_number(const char *text, uint32_t least)
{
    char *end;
    long long value = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!*text || *end || value < least || value > UINT32_MAX)
        fail("'%s' is not a whole number from %u to %u", text, least, UINT32_MAX);
    return (uint32_t)value;
}

cci_conn_attribute_t parse_attribute(const char *text)
{
    static const char *const names[] = {"RO", "RU", "UU"};
    for (cci_conn_attribute_t attribute = CCI_CONN_ATTR_RO; attribute <= CCI_CONN_ATTR_UU; attribute++) {
        if (strcasecmp(text, names[attribute]) != 0) continue;
        printf("Using %s connection\n", names[attribute]);
        return attribute;
    }
    fail_usage("-c takes UU, RU or RO");
}

void check(int status, const char *call)
{
    if (status == CCI_SUCCESS) return;
    const char *name = cci_strerror(NULL, (cci_status_t)status);
    bool is_errno = !name || strncmp(name, "CCI_", 4) != 0;
    fail("%s failed with %s", call, is_errno ? strerror(status) : name);
}

void start_library(void)
{
    uint32_t capabilities;
    check(cci_init(CCI_ABI_VERSION, 0, &capabilities), "cci_init");
}

void stop_library(void)
{
    check(cci_finalize(), "cci_finalize");
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write the output");
}
