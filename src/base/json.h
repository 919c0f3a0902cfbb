/* For the programs that link Jansson. */
#pragma once

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Drivers and users may give bytes that are not UTF-8, which JSON cannot hold. */
static inline json_t *text_value(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    for (char *at = ascii; at && *at; at++)
        if (*at & 0x80) *at = '?';
    if (ascii) value = json_string(ascii);
    free(ascii);
    return value;
}
