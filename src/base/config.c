#include "base/config.h"

#include "base/bytes.h"
#include "base/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 16 << 20 };

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text from a web page */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* inih takes an indented line for a continuation, keeps a '#' after a value, cuts long lines, and does not
 * report headings. Its switches for some of that belong to the whole process, so it is fed tidied lines. */
struct reading {
    struct config *config;
    struct problem *problem;
    char *rest; /* of the file */
    char *line; /* tidied, and whole */
    unsigned number;
    bool failed;
};

bool config_fail(const struct config *config, unsigned line, struct problem *problem, const char *format, ...)
{
    char cause[sizeof problem->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return config->path ? FAIL(problem, "%s:%u: %s", config->path, line, cause) : FAIL(problem, "%s", cause);
}

bool config_add_section(struct config *config, const char *name, unsigned line)
{
    struct config_section *section = malloc(sizeof *section);
    if (!section) return false;
    *section = (struct config_section){strdup(name), line};
    DL_APPEND(config->sections, section);
    return section->name;
}

bool config_add_setting(struct config *config, const char *key, const char *value, unsigned line)
{
    struct config_setting *setting = malloc(sizeof *setting);
    if (!setting) return false;
    *setting = (struct config_setting){strdup(key), strdup(value), line};
    DL_APPEND(config->sections->prev->settings, setting);
    return setting->key && setting->value;
}

const struct config_setting *config_find(const struct config_section *section, const char *key)
{
    const struct config_setting *setting, *last = NULL;
    DL_FOREACH (section->settings, setting)
        if (strcasecmp(setting->key, key) == 0) last = setting;
    return last;
}

void config_free(struct config *config)
{
    struct config_section *section, *next_section;
    struct config_setting *setting, *next_setting;
    DL_FOREACH_SAFE (config->sections, section, next_section) {
        DL_FOREACH_SAFE (section->settings, setting, next_setting) {
            free(setting->key);
            free(setting->value);
            free(setting);
        }
        free(section->name);
        free(section);
    }
    config->sections = NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);) text[--length] = '\0';
    return text;
}

static char *unquoted(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text) return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* Drops the comment, and turns each run of blanks into one space. A ';' starts a comment only as a word. */
static char *tidied(char *line)
{
    char *to = line;
    for (const char *from = line; *from && *from != '#'; from++) {
        bool starts_word = to == line || to[-1] == ' ' || to[-1] == ']';
        if (*from == ';' && starts_word) break;
        bool is_no_break_space = starts_with(from, NO_BREAK_SPACE);
        if (is_no_break_space) from++;
        if (!is_no_break_space && !strchr(BLANKS, *from))
            *to++ = *from;
        else if (to > line && to[-1] != ' ')
            *to++ = ' ';
    }
    *to = '\0';
    return trimmed(line);
}

static char *take_line(struct reading *reading)
{
    char *line = reading->rest, *end = line + strcspn(line, "\r\n");
    reading->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end ? 1 : 0);
    reading->number++;
    *end = '\0';
    /* Files that were joined have marks in the middle. */
    if (starts_with(line, BYTE_ORDER_MARK)) line += strlen(BYTE_ORDER_MARK);
    return tidied(line);
}

static bool refuse(struct reading *reading, const char *cause)
{
    reading->failed = true;
    return config_fail(reading->config, reading->number, reading->problem, "%s", cause);
}

static bool open_section(struct reading *reading)
{
    char *end = strchr(reading->line, ']');
    if (!end || end[1]) return refuse(reading, "a heading is [NAME], on a line of its own");
    *end = '\0';
    const char *name = trimmed(reading->line + 1);
    if (!*name) return refuse(reading, "the section has no name");
    return config_add_section(reading->config, name, reading->number) || refuse(reading, "out of memory");
}

static char *feed_line(char *buffer, int size, void *argument)
{
    struct reading *reading = argument;
    if (reading->failed || !*reading->rest) return NULL;
    reading->line = take_line(reading);
    bool is_heading = *reading->line == '[';
    snprintf(buffer, (size_t)size, "%s", is_heading ? "" : reading->line);
    return !is_heading || open_section(reading) ? buffer : NULL;
}

static int take_setting(void *argument, const char *section, const char *key, const char *cut_value)
{
    (void)section, (void)cut_value;
    struct reading *reading = argument;
    if (!reading->config->sections) return refuse(reading, "a setting comes before the first [NAME]");
    if (!*key) return refuse(reading, "the setting has no key");
    const char *value = unquoted(trimmed(reading->line + strcspn(reading->line, "=:") + 1));
    return config_add_setting(reading->config, key, value, reading->number) ||
           refuse(reading, "out of memory");
}

static bool parse(struct config *config, struct bytes *text, struct problem *problem)
{
    const uint8_t *zero = memchr(text->data, '\0', text->size);
    if (zero) {
        unsigned line = 1;
        for (const uint8_t *at = text->data; at < zero; at++) line += *at == '\n';
        return config_fail(config, line, problem, "this is not plain text; save the file as UTF-8");
    }
    struct reading reading = {config, problem, (char *)text->data};
    int bad_line = ini_parse_stream(feed_line, &reading, take_setting, &reading);
    if (bad_line < 0) return refuse(&reading, "out of memory");
    bool is_explained = reading.failed && (unsigned)bad_line == reading.number;
    if (bad_line && !is_explained)
        return config_fail(config, (unsigned)bad_line, problem, "expected [NAME] or KEY = VALUE");
    return !reading.failed;
}

bool config_read(struct config *config, struct problem *problem)
{
    struct bytes text = {0};
    int fd = open(config->path, O_RDONLY | O_CLOEXEC);
    bool done = fd >= 0 && bytes_read_file(&text, fd, MOST_FILE_BYTES)
                    ? parse(config, &text, problem)
                    : FAIL(problem, "cannot read %s, which %s names: %s", config->path, config->named_by,
                           strerror(errno));
    if (fd >= 0) close(fd);
    bytes_free(&text);
    return done;
}
