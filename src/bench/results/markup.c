#include "bench/results/markup.h"

#include <string.h>

static void write_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
    }
}

void markup_write(FILE *file, const char *pattern, const char *const *texts)
{
    for (; *pattern; pattern++) {
        if (*pattern == '$')
            write_escaped(file, *texts++);
        else
            fputc(*pattern, file);
    }
}
