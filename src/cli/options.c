#include "cli/commands.h"

#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

int complain(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_as_program(format, arguments);
    va_end(arguments);
    return status;
}

int next_option(int argc, char **argv, const struct option *options, const char *help)
{
    opterr = 0;
    int word = optind, option = getopt_long(argc, argv, "+:h", options, NULL);
    if (option == 'h') exit(fputs(help, stdout) < 0);
    if (option == ':' || (option != -1 && optarg && !*optarg))
        exit(complain(EXIT_USAGE, "%s needs a value; see 'yonder %s --help'", argv[word], argv[0]));
    if (option == '?')
        exit(complain(EXIT_USAGE, "unknown option %s; see 'yonder %s --help'", argv[word], argv[0]));
    return option;
}

void expect_no_operands(int argc, char **argv)
{
    if (optind < argc)
        exit(complain(EXIT_USAGE, "unexpected '%s'; see 'yonder %s --help'", argv[optind], argv[0]));
}
