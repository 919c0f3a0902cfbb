#include "mpi/ghost/offload/hints.h"

#include "mpi/ghost/settings.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS "|,; "

struct hints hints_by_default(void)
{
    return (struct hints){.least_size = ghost_settings()->least_offloaded_size};
}

static bool look_up(MPI_Info info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int found = 0;
    return info != MPI_INFO_NULL && mpi.Info_get(info, key, MPI_MAX_INFO_VAL, value, &found) == MPI_SUCCESS &&
           found;
}

static bool lists(const char *list, const char *word)
{
    while (*(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);
        if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
        list += length;
    }
    return false;
}

static bool limits_wildcards(const char *list)
{
    if (lists(list, "anytag_notag") || lists(list, "any_tag_same_tag")) return true;
    return lists(list, "none") && !lists(list, "anysrc") && !lists(list, "any_src");
}

static void read_least_size(struct hints *hints, const char *text)
{
    char *end;
    long long size = strtoll(text, &end, 10);
    if (end > text && !*end && size >= 0)
        hints->least_size = size;
    else
        ghost_say(VERBOSE_WARN, "offload_min_msgsz is '%s', which is no number of bytes; ignoring it", text);
}

void hints_read(struct hints *hints, MPI_Info info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    if (look_up(info, "datatype_used", value))
        hints->only_predefined_types = lists(value, "predefined") && !lists(value, "derived");
    if (look_up(info, "wildcard_used", value)) hints->limits_wildcards = limits_wildcards(value);
    if (look_up(info, "shmbuf_regist", value)) hints->registers_memory = lists(value, "true");
    if (look_up(info, "offload_min_msgsz", value)) read_least_size(hints, value);
}
