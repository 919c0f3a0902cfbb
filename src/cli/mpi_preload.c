#include "cli/mpi_preload.h"

#include "cli/mpi_elf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Out of the way of those that scripts redirect. */
enum { LEAST_DESCRIPTOR = 100 };

static bool is_engine(const char *path)
{
    return is_casper_library(path) || strcmp(basename(path), "libyonder-mpi.so") == 0;
}

/* Appends the entries of LD_PRELOAD for which `test` gives `wanted`, each after a colon. */
static void select_entries(struct bytes *list, bool (*test)(const char *path), bool wanted)
{
    const char *value = getenv("LD_PRELOAD");
    char *entries = strdup(value ? value : "");
    list->failed |= !entries;
    for (char *rest = entries, *entry; (entry = strsep(&rest, " :"));)
        if (*entry && test(entry) == wanted) bytes_printf(list, ":%s", entry);
    free(entries);
}

/* Frees the list. */
static bool set_entries(struct bytes *list)
{
    bool is_set = !list->failed && setenv("LD_PRELOAD", bytes_text(list) + (list->size > 0), 1) == 0;
    bytes_free(list);
    return is_set;
}

bool preload_remove_engines(void)
{
    struct bytes caspers = {0}, others = {0};
    select_entries(&caspers, is_casper_library, true);
    select_entries(&others, is_engine, false);
    set_entries(&others);
    bool had_casper = caspers.size > 0;
    bytes_free(&caspers);
    return had_casper;
}

/* LD_PRELOAD has no quoting, so an awkward folder goes by a descriptor that the program inherits. The path
 * has our process id, since descendants may close what they inherit. */
static bool append_entry(struct bytes *list, const char *path, struct problem *problem)
{
    if (!strpbrk(path, " :$")) {
        bytes_printf(list, ":%s", path);
        return true;
    }
    char *folder = strndup(path, (size_t)(basename(path) - path));
    int fd = folder ? open(folder, O_PATH | O_CLOEXEC) : -1;
    int kept = fd < 0 ? -1 : fcntl(fd, F_DUPFD, LEAST_DESCRIPTOR);
    free(folder);
    bytes_printf(list, ":/proc/%d/fd/%d/%s", getpid(), kept, basename(path));
    return kept >= 0 || FAIL(problem, "cannot preload %s, whose path has a space, colon or dollar: %m", path);
}

bool preload_add(const char *library, const char *mpi, struct problem *problem)
{
    struct bytes list = {0};
    select_entries(&list, is_mpi_library, false);
    bool added = append_entry(&list, library, problem);
    select_entries(&list, is_mpi_library, true);
    added = added && (!mpi || append_entry(&list, mpi, problem));
    return (set_entries(&list) || FAIL(problem, "out of memory")) && added;
}
