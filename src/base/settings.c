#include "base/settings.h"

#include "base/clock.h"
#include "base/words.h"

#include <errno.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const transport_names[] = {"auto", "tcp", "shm", "fabric"};

static struct settings current = {.log_level = LOG_WARNING,
                                  .timeout = 30 * SECOND,
                                  .park_limit = 3600 * SECOND,
                                  .fabric_timeout = 5 * SECOND};

static bool parse_plain_data(const char *text)
{
    return word_to_switch(text, &current.plain_data);
}

static bool parse_mirror(const char *text)
{
    return word_to_switch(text, &current.mirror);
}

static bool parse_recover(const char *text)
{
    return word_to_switch(text, &current.recover);
}

static bool parse_log(const char *text)
{
    int found = word_find(word_of(text), log_level_names, COUNT(log_level_names));
    if (found >= 0) current.log_level = (enum log_level)found;
    return found >= 0;
}

static bool parse_transport(const char *text)
{
    int found = word_find(word_of(text), transport_names, COUNT(transport_names));
    if (found >= 0) current.transport = (enum transport)found;
    return found >= 0;
}

static bool parse_progress(const char *text)
{
    static const char *const words[] = {"thread", "caller"};
    int found = word_find(word_of(text), words, COUNT(words));
    current.caller_progress = found == 1;
    return found >= 0;
}

static bool parse_fabric_devices(const char *text)
{
    static const char *const words[] = {"all", "ib", "infiniband", "iw", "iwarp"};
    int found = word_find(word_of(text), words, COUNT(words));
    if (found >= 0) current.fabric_devices = (enum fabric_devices)((found + 1) / 2);
    return found >= 0;
}

/* Not strtod, whose decimal point follows the program's locale. */
static bool parse_seconds(const char *text, int64_t *value)
{
    int64_t time = 0;
    for (; *text >= '0' && *text <= '9' && time <= 1000000 * SECOND; text++)
        time = time * 10 + (*text - '0') * SECOND;
    if (*text == '.')
        for (int64_t unit = SECOND / 10; *++text >= '0' && *text <= '9'; unit /= 10)
            time += (*text - '0') * unit;
    if (*text || time < SECOND / 10 || time > 1000000 * SECOND) return false;
    *value = time;
    return true;
}

static bool parse_timeout(const char *text)
{
    return parse_seconds(text, &current.timeout);
}

static bool parse_park_limit(const char *text)
{
    return parse_seconds(text, &current.park_limit);
}

static bool parse_held_memory(const char *text)
{
    return word_to_amount(text, "KMGT", &current.held_memory);
}

static bool parse_fabric_timeout(const char *text)
{
    return parse_seconds(text, &current.fabric_timeout);
}

static bool parse_streams(const char *text)
{
    const bool is_count = *text >= '1' && *text <= '0' + MOST_STREAMS && !text[1];
    if (is_count) current.streams = (unsigned)(*text - '0');
    return is_count || strcmp(text, "auto") == 0;
}

static bool parse_disable(const char *text)
{
    static const char *const words[] = {"batch",   "spin",     "inline", "map",     "direct",   "sockets",
                                        "resume",  "ahead",    "behind", "push",    "remember", "near",
                                        "overlap", "compress", "cache",  "streams", "ktls",     "watch"};
    for (struct blob word; word_next(&text, ", ", &word);) {
        int found = word_find(word, words, COUNT(words));
        if (found < 0) return false;
        current.disabled |= 1U << found;
    }
    return true;
}

static const struct setting table[] = {
    {"YONDER_LOG", parse_log, "off, error, warning, info, debug or verbose"},
    {"YONDER_TRANSPORT", parse_transport, "auto, tcp, shm or fabric"},
    {"YONDER_PROGRESS", parse_progress, "thread or caller"},
    {"YONDER_FABRIC_DEVICES", parse_fabric_devices, "ib, infiniband, iw, iwarp or all"},
    {"YONDER_FABRIC_TIMEOUT", parse_fabric_timeout, "a number of seconds from 0.1 to 1000000"},
    {"YONDER_PLAIN_DATA", parse_plain_data, "0 or 1"},
    {"YONDER_MIRROR", parse_mirror, "0 or 1"},
    {"YONDER_TIMEOUT", parse_timeout, "a number of seconds from 0.1 to 1000000"},
    {"YONDER_RECOVER", parse_recover, "0 or 1"},
    {"YONDER_PARK_LIMIT", parse_park_limit, "a number of seconds from 0.1 to 1000000"},
    {"YONDER_HELD_MEMORY", parse_held_memory, "a whole number above 0, such as 512M or 8G"},
    {"YONDER_STREAMS", parse_streams, "auto or a number from 1 to 8"},
    {"YONDER_DISABLE", parse_disable,
     "a list of batch, spin, inline, map, direct, sockets, resume, ahead, behind, push, remember, near, "
     "overlap, compress, cache, streams, ktls and watch"},
};

static void read_environment(void)
{
    settings_read(table, COUNT(table), &current.problem);
}

const struct settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &current;
}

bool settings_allow_threads(const char *what, struct problem *problem)
{
    return !settings()->caller_progress || FAIL(problem,
                                                "YONDER_PROGRESS=caller works only for CCI: %s has to answer "
                                                "and move data while the program is "
                                                "elsewhere; set it to thread",
                                                what);
}

const char *setting_text(const char *name)
{
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

void settings_read(const struct setting *rows, size_t count, struct problem *problem)
{
    for (const struct setting *row = rows; row < rows + count; row++) {
        const char *text = setting_text(row->name);
        if (text && !row->parse(text) && !*problem->text)
            problem_set(problem, "%s is '%s'; set it to %s", row->name, text, row->expected);
    }
}

static char *xdg_path(const char *variable, const char *under_home, const char *name)
{
    char *path = NULL, storage[4096];
    const char *base = setting_text(variable), *home = setting_text("HOME");
    if (base && *base == '/') return asprintf(&path, "%s/yonder/%s", base, name) < 0 ? NULL : path;
    struct passwd entry, *user = NULL;
    if (!home && getpwuid_r(geteuid(), &entry, storage, sizeof storage, &user) == 0 && user)
        home = user->pw_dir;
    return !home || asprintf(&path, "%s/%s/yonder/%s", home, under_home, name) < 0 ? NULL : path;
}

char *config_path(const char *name)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", name);
}

char *cache_path(const char *name)
{
    return xdg_path("XDG_CACHE_HOME", ".cache", name);
}

bool make_parent_folders(const char *path)
{
    char *partial = strdup(path);
    bool made = partial != NULL;
    for (char *slash = partial; made && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(partial, 0700) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(partial);
    return made;
}
