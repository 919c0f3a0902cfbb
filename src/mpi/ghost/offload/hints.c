#include "mpi/ghost/offload/hints.h"

#include "base/words.h"
#include "mpi/ghost/info.h"
#include "mpi/ghost/settings.h"

#include <stdlib.h>

struct hints hints_by_default(void)
{
    return (struct hints){.least_size = ghost_settings()->least_offloaded_size};
}

static bool lists(const char *list, const char *wanted)
{
    for (struct blob word; word_next(&list, LIST_SEPARATORS, &word);)
        if (blob_equal(word, word_of(wanted))) return true;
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
    char value[INFO_VALUE_SIZE];
    if (info_find(info, "datatype_used", value))
        hints->only_predefined_types = lists(value, "predefined") && !lists(value, "derived");
    if (info_find(info, "wildcard_used", value)) hints->limits_wildcards = limits_wildcards(value);
    if (info_find(info, "shmbuf_regist", value)) hints->registers_memory = lists(value, "true");
    if (info_find(info, "offload_min_msgsz", value)) read_least_size(hints, value);
}
