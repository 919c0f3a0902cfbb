#include "bench/progress.h"

#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

static bool is_showing;

void progress_clear(void)
{
    if (is_showing) fputs("\r\033[K", stderr);
    is_showing = false;
}

void progress_show(size_t step, size_t steps, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_make_printable(text);
    progress_clear();
    is_showing = isatty(STDERR_FILENO);
    /* A line that wraps could not be taken back. */
    fprintf(stderr, is_showing ? "[%zu/%zu] %.66s" : "[%zu/%zu] %s\n", step, steps, text);
}
