#include "cli/show.h"

#include "base/log.h"

#include <stdio.h>

const char *field(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

void print_line(struct bytes *line)
{
    if (line->data) log_make_printable((char *)line->data);
    puts(bytes_text(line));
    bytes_free(line);
}

double number_field(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

struct size_text size_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct size_text size;
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < COUNT(units); unit++) bytes /= 1024;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return size;
}
