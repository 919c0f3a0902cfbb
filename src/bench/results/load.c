#include "bench/results/load.h"

#include <errno.h>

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
