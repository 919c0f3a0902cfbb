/* An INI file, as sections of settings. */
#pragma once

#include "base/log.h"

struct config_setting {
    char *key, *value;
    unsigned line;
    struct config_setting *prev, *next;
};

struct config_section {
    char *name;
    unsigned line;
    struct config_setting *settings;
    struct config_section *prev, *next;
};

struct config {
    const char *path;
    const char *named_by; /* the variable or option that gave the path */
    struct config_section *sections;
};

/* Adds the sections of the file at `config->path`. Free them also after a failure. */
bool config_read(struct config *config, struct problem *problem);
void config_free(struct config *config);

/* These append copies, a setting to the last section. They return false when memory has run out. */
bool config_add_section(struct config *config, const char *name, unsigned line);
bool config_add_setting(struct config *config, const char *key, const char *value, unsigned line);

/* The last setting of `key` in any case, or NULL. */
const struct config_setting *config_find(const struct config_section *section, const char *key);

/* Sets a problem that names the file and the line. Returns false. */
bool config_fail(const struct config *config, unsigned line, struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
