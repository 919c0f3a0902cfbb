#include "bench/results/run.h"

#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

json_t *printable_string(const char *text)
{
    char *copy = strdup(text ? text : "");
    if (!copy) return NULL;
    log_make_printable(copy);
    json_t *value = text_value(copy);
    free(copy);
    return value;
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void append_once(json_t *array, json_t *value)
{
    FOR_EACH (item, array)
        if (json_equal(item, value)) return;
    json_array_append(array, value);
}

bool same_field(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool same_quantity(const json_t *a, const json_t *b)
{
    return same_field(a, b, "name") && same_field(a, b, "unit");
}

json_t *series_find(const json_t *all, const json_t *like)
{
    FOR_EACH (series, all)
        if (same_field(series, like, "where") && same_field(series, like, "bytes") &&
            same_field(series, like, "variant") && same_quantity(series, like))
            return series;
    return NULL;
}

struct summary series_summary(const json_t *series)
{
    const json_t *samples = json_object_get(series, "samples");
    const size_t count = json_array_size(samples);
    double *values = calloc(count, sizeof *values);
    if (!values) return (struct summary){NAN, NAN, NAN};
    for (size_t i = 0; i < count; i++) values[i] = json_number_value(json_array_get(samples, i));
    struct summary summary = summarize(values, count);
    free(values);
    return summary;
}

json_int_t series_bytes(const json_t *series)
{
    return json_integer_value(json_object_get(series, "bytes"));
}

json_t *series_distinct(const json_t *all, const char *key)
{
    json_t *values = json_array();
    FOR_EACH (series, all) append_once(values, json_object_get(series, key));
    return values;
}

json_t *series_having(const json_t *all, const char *key, const json_t *value)
{
    json_t *chosen = json_array();
    FOR_EACH (series, all)
        if (json_equal(json_object_get(series, key), value)) json_array_append(chosen, series);
    return chosen;
}

static json_t *group_for(json_t *groups, const json_t *series)
{
    FOR_EACH (group, groups)
        if (same_quantity(json_array_get(group, 0), series)) return group;
    json_t *group = json_array();
    return json_array_append_new(groups, group) == 0 ? group : NULL;
}

json_t *series_by_quantity(const json_t *all)
{
    json_t *groups = json_array();
    FOR_EACH (series, all) json_array_append(group_for(groups, series), series);
    return groups;
}

static bool check_series(json_t *series, json_error_t *error)
{
    const char *text;
    json_int_t bytes;
    json_t *samples;
    int flag;
    if (json_unpack_ex(series, error, 0, "{ss ss ss ss sI sb so}", "name", &text, "unit", &text, "where",
                       &text, "variant", &text, "bytes", &bytes, "more_is_better", &flag, "samples",
                       &samples) != 0)
        return false;
    bool usable = json_array_size(samples) > 0;
    FOR_EACH (sample, samples) usable &= json_is_number(sample);
    if (!usable) snprintf(error->text, sizeof error->text, "its samples are not a list of numbers");
    return usable;
}

static bool check_run(const json_t *run, const char *path, struct problem *problem)
{
    const json_int_t format = json_integer_value(json_object_get(run, "format"));
    const json_t *all = json_object_get(run, "series");
    if (format > RUN_FORMAT)
        return FAIL(problem, "%s has format %lld, and this Yonder reads up to %d; use a newer Yonder", path,
                    format, RUN_FORMAT);
    if (format < 1 || !json_is_array(all))
        return FAIL(problem, "%s holds no results; make it with 'yonder bench --json'", path);
    json_error_t error;
    FOR_EACH (series, all)
        if (!check_series(series, &error))
            return FAIL(problem, "%s is damaged: series %zu: %s", path, series_index + 1, error.text);
    return true;
}

json_t *run_load(const char *path, struct problem *problem)
{
    FILE *file = fopen(path, "re");
    json_error_t error;
    json_t *run = file ? json_loadf(file, 0, &error) : NULL;
    if (!file || ferror(file))
        problem_set(problem, "cannot read %s: %s", path, strerror(errno));
    else if (!run)
        problem_set(problem, "%s is not JSON: line %d: %s", path, error.line, error.text);
    if (file) fclose(file);
    if (run && check_run(run, path, problem)) return run;
    json_decref(run);
    return NULL;
}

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

struct label size_label(json_int_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    struct label label = {0};
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT(units); unit++) bytes /= 1024;
    if (bytes) snprintf(label.text, sizeof label.text, "%lld %s", bytes, units[unit]);
    return label;
}
