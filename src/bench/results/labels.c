#include "bench/results/labels.h"

#include "base/bytes.h"

#include <math.h>
#include <stdio.h>

struct label number_label(double value)
{
    struct label plain, label = {0};
    const double size = fabs(value);
    const bool whole = size >= 99.95 && size < 1e15;
    if (!whole) {
        snprintf(label.text, sizeof label.text, size >= 1 && size < 100 ? "%#.3g" : "%.3g", value);
        return label;
    }
    char *to = label.text;
    if (value < 0) *to++ = '-';
    for (int i = 0, length = snprintf(plain.text, sizeof plain.text, "%.0f", size); i < length; i++) {
        if (i && (length - i) % 3 == 0) *to++ = ',';
        *to++ = plain.text[i];
    }
    return label;
}

struct label size_label(long long bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    struct label label = {0};
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT(units); unit++) bytes /= 1024;
    if (bytes) snprintf(label.text, sizeof label.text, "%lld %s", bytes, units[unit]);
    return label;
}
