#include "mpi/ghost/settings.h"

#include "base/settings.h"
#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static struct ghost_settings current = {.ghosts = 1,
                                        .serve_rma = true,
                                        .async_windows = true,
                                        .least_offloaded_size = 8192,
                                        .queue_cells = 64,
                                        .checks_rma = true};

/* As in Casper, a text that starts with a word counts as that word. */
static int word_at(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, words[i], strlen(words[i])) == 0) return (int)i;
    return -1;
}

/* A bit for each of the words that the list has. */
static unsigned words_in_list(const char *list, const char *const *words, size_t count)
{
    unsigned bits = 0;
    for (struct blob word; word_next(&list, LIST_SEPARATORS, &word);) {
        int found = word_at(word.data, words, count);
        if (found >= 0) bits |= 1U << found;
    }
    return bits;
}

static bool parse_size(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || *end || number < 0) return false;
    *value = number;
    return true;
}

static bool parse_count(const char *text, int *value)
{
    int64_t number;
    if (!parse_size(text, &number) || number > INT_MAX) return false;
    *value = (int)number;
    return true;
}

static bool parse_switch(const char *text, bool *value)
{
    static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};
    int found = word_at(text, words, COUNT(words));
    if (found >= 0) *value = found % 2;
    return found >= 0;
}

static bool parse_ghosts(const char *text)
{
    return parse_count(text, &current.ghosts);
}

static bool parse_mode(const char *text)
{
    static const char *const words[] = {"rma", "pt2pt"};
    unsigned modes = words_in_list(text, words, COUNT(words));
    if (modes) {
        current.serve_rma = modes & 1;
        current.serve_pt2pt = modes & 2;
    }
    return true;
}

static bool parse_async_windows(const char *text)
{
    return parse_switch(text, &current.async_windows);
}

static unsigned verbosity_of_level(long level)
{
    return (level >= 1 ? VERBOSE_ERR | VERBOSE_CONF_G : 0) | (level >= 2 ? VERBOSE_WARN : 0) |
           (level >= 3 ? VERBOSE_CONF_WIN | VERBOSE_CONF_COMM : 0) | (level >= 4 ? VERBOSE_INFO : 0);
}

static bool parse_verbose(const char *text)
{
    static const char *const kinds[] = {"err", "warn", "conf_g", "conf_win", "conf_comm", "info"};
    long level = tolower((unsigned char)*text) == 'y' ? 1 : strtol(text, NULL, 10);
    current.verbose = verbosity_of_level(level) | words_in_list(text, kinds, COUNT(kinds));
    current.profiles = current.verbose & VERBOSE_INFO;
    return level >= 0;
}

static bool parse_domain(const char *text)
{
    static const char *const words[] = {"machine", "numa", "sock"};
    int found = word_at(text, words, COUNT(words));
    if (found >= 0) current.domain = (enum topology_domain)found;
    return found >= 0;
}

static bool parse_least_offloaded_size(const char *text)
{
    return parse_size(text, &current.least_offloaded_size);
}

static bool parse_queue_cells(const char *text)
{
    return parse_count(text, &current.queue_cells);
}

static bool parse_balance(const char *text)
{
    static const char *const words[] = {"random", "op", "byte"};
    int found = word_at(text, words, COUNT(words));
    if (found >= 0) current.balance = (enum balance)found;
    current.balances = true;
    return found >= 0;
}

static bool parse_lock(const char *text)
{
    static const char *const words[] = {"nature", "force"};
    int found = word_at(text, words, COUNT(words));
    current.forces_locks = found == 1;
    current.balances = true;
    return found >= 0;
}

static bool parse_balances(const char *text)
{
    return parse_switch(text, &current.balances);
}

static bool parse_profiles(const char *text)
{
    return parse_switch(text, &current.profiles);
}

static bool parse_checks(const char *text)
{
    return parse_switch(text, &current.checks_rma);
}

/* A switch comes after the variables that set its default. */
static const struct setting table[] = {
    {"CSP_NG", parse_ghosts, "the number of ghosts on each node, 0 or more"},
    {"CSP_ASYNC_MODE", parse_mode, "a list of rma and pt2pt"},
    {"CSP_ASYNC_CONFIG", parse_async_windows, "on or off"},
    {"CSP_VERBOSE", parse_verbose, "0 to 4, or a list of err, warn, conf_g, conf_win, conf_comm and info"},
    {"CSP_TOPO", parse_domain, "machine, numa or socket"},
    {"CSP_OFFLOAD_MIN_MSGSZ", parse_least_offloaded_size, "a number of bytes, 0 or more"},
    {"CSP_OFFLOAD_SHMQ_NCELLS", parse_queue_cells, "a number of slots, 0 or more"},
    {"CSP_RUMTIME_LOAD_OPT", parse_balance, "random, op or byte"},
    {"CSP_RUNTIME_LOAD_OPT", parse_balance, "random, op or byte"},
    {"CSP_RUNTIME_LOAD_LOCK", parse_lock, "nature or force"},
    {"CSP_RUNTIME_LOAD", parse_balances, "on or off"},
    {"CSP_PROFILE", parse_profiles, "on or off"},
    {"CSP_RMA_ERR_CHECK", parse_checks, "on or off"},
};

static void read_environment(void)
{
    settings_read(table, COUNT(table), &current.problem);
}

const struct ghost_settings *ghost_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &current;
}

/* Not through the log, where YONDER_LOG would have to ask for it too. */
void ghost_say(enum verbosity kind, const char *format, ...)
{
    if (!(ghost_settings()->verbose & kind)) return;
    enum log_level level = kind == VERBOSE_ERR ? LOG_ERROR : kind == VERBOSE_WARN ? LOG_WARNING : LOG_INFO;
    va_list arguments;
    va_start(arguments, format);
    log_line(log_prefix(level).text, format, arguments);
    va_end(arguments);
}
