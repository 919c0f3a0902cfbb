/* Text from users and peers, inside HTML and SVG. */
#pragma once

#include <stdio.h>

/* Writes `pattern`, with the next of `texts`, escaped, in place of each $. */
void markup_write(FILE *file, const char *pattern, const char *const *texts);

#define MARKUP(file, pattern, ...) markup_write(file, pattern, (const char *const[]){__VA_ARGS__})
