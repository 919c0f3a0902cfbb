#include "mpi/ghost/rma/hints.h"

#include "base/bytes.h"
#include "mpi/ghost/info.h"
#include "mpi/ghost/settings.h"

#include <stdio.h>
#include <string.h>

enum { ALL_EPOCHS = USES_LOCK | USES_LOCK_ALL | USES_FENCE | USES_PSCW };

static const char *const epoch_names[] = {"lock", "lockall", "fence", "pscw"};

static bool read_switch(MPI_Info info, const char *key, const char *yes, const char *no, bool otherwise)
{
    char value[INFO_VALUE_SIZE];
    if (!info_find(info, key, value)) return otherwise;
    if (strcmp(value, yes) == 0) return true;
    if (strcmp(value, no) == 0) return false;
    ghost_say(VERBOSE_WARN, "ignoring %s=%s, which is neither %s nor %s", key, value, yes, no);
    return otherwise;
}

static unsigned epoch_named(const char *word)
{
    for (size_t i = 0; i < COUNT(epoch_names); i++)
        if (strcmp(word, epoch_names[i]) == 0) return 1U << i;
    ghost_say(VERBOSE_WARN, "ignoring epochs_used, since '%s' is none of lock, lockall, fence and pscw",
              word);
    return ALL_EPOCHS;
}

static unsigned read_epochs(MPI_Info info)
{
    char value[INFO_VALUE_SIZE], *rest = value;
    unsigned epochs = 0;
    if (!info_find(info, "epochs_used", value)) return ALL_EPOCHS;
    for (const char *word; (word = strtok_r(rest, LIST_SEPARATORS, &rest));) epochs |= epoch_named(word);
    return epochs ? epochs : ALL_EPOCHS;
}

struct window_hints window_hints_read(MPI_Info info)
{
    char name[INFO_VALUE_SIZE];
    struct window_hints hints = {
        .is_async = read_switch(info, "async_config", "on", "off", ghost_settings()->async_windows),
        .no_local_load_store = read_switch(info, "no_local_load_store", "true", "false", false),
        .epochs = read_epochs(info),
    };
    if (info_find(info, "win_name", name)) memcpy(hints.name, name, strnlen(name, sizeof hints.name - 1));
    return hints;
}

const char *epochs_text(unsigned epochs, char text[EPOCHS_TEXT_SIZE])
{
    int length = 0;
    *text = '\0';
    for (size_t i = 0; i < COUNT(epoch_names); i++)
        if (epochs & 1U << i)
            length += snprintf(text + length, (size_t)(EPOCHS_TEXT_SIZE - length), "%s%s", length ? "|" : "",
                               epoch_names[i]);
    return text;
}

void window_hints_write(const struct window_hints *hints, MPI_Info info)
{
    char epochs[EPOCHS_TEXT_SIZE];
    mpi.Info_set(info, "async_config", hints->is_async ? "on" : "off");
    mpi.Info_set(info, "no_local_load_store", hints->no_local_load_store ? "true" : "false");
    mpi.Info_set(info, "epochs_used", epochs_text(hints->epochs, epochs));
    if (*hints->name) mpi.Info_set(info, "win_name", hints->name);
}
