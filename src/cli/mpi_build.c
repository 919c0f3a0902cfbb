#include "cli/mpi_build.h"

#include "base/clock.h"
#include "base/install.h"
#include "cli/mpi_child.h"
#include "cli/mpi_probe.h"
#include "cli/mpi_wrapper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const libraries[] = {THREAD_LIBRARY, CASPER_LIBRARY};

struct path {
    char text[PATH_MAX + NAME_MAX];
};

static struct path joined(const char *start, const char *separator, const char *end)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%.*s%s%s", PATH_MAX, start, separator, end);
    return path;
}

/* NFS remembers for up to a minute that a name was missing, unless its folder is opened anew. */
bool build_is_in(const char *folder)
{
    int parent = open(dirname(joined(folder, "", "").text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0) close(parent);
    for (size_t i = 0; i < COUNT(libraries); i++)
        if (access(joined(folder, "/", libraries[i]).text, R_OK) != 0) return false;
    return true;
}

static void remove_build(const char *folder)
{
    for (size_t i = 0; i < COUNT(libraries); i++) unlink(joined(folder, "/", libraries[i]).text);
    rmdir(folder);
}

static bool keep_log(const char *path, const struct bytes *output)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool is_written = fd >= 0 && write_all(fd, output->data, output->size);
    return fd >= 0 && close(fd) == 0 && is_written;
}

static bool compile(const char *draft, const char *log, const struct mpi_use *mpi,
                    const struct wrapper *wrapper, struct problem *problem)
{
    char real[PATH_MAX], *script = install_path(KIT_PART "build", problem);
    if (!script) return false;
    struct bytes output = {0};
    struct mpi_version version = version_of_mpi(mpi->path);
    const char *mpi_folder = realpath(mpi->path, real) ? dirname(real) : "/";
    const char *words[] = {"/bin/sh", script, wrapper->path, mpi_folder, version.text, draft, NULL};
    log_notice("building the library for %s, once, with %s", *version.text ? version.text : mpi->path,
               wrapper->path);
    bool is_built = run_build_tool(words, wrapper->compiler, &output);
    if (is_built)
        unlink(log);
    else if (keep_log(log, &output))
        problem_set(problem, "%s; see %s", failure_in(&output).text, log);
    else
        *problem = failure_in(&output);
    bytes_free(&output);
    free(script);
    return is_built;
}

/* So that a crash of this machine leaves no empty library under the final name. */
static bool flush(const char *path, struct problem *problem)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_flushed = (fd >= 0 && fsync(fd) == 0) || FAIL(problem, "cannot write %s: %m", path);
    if (fd >= 0) close(fd);
    return is_flushed;
}

static bool check(const char *draft, const struct mpi_use *mpi, struct problem *problem)
{
    struct problem why;
    for (size_t i = 0; i < COUNT(libraries); i++) {
        struct path library = joined(draft, "/", libraries[i]);
        if (!flush(library.text, problem)) return false;
        if (fit_of(library.text, mpi->path, &why) == DOES_NOT_FIT)
            return FAIL(problem, "what has been built cannot be used: %s", why.text);
    }
    return true;
}

/* A folder with files is never replaced, so no rank loses a library that it has mapped. What is in the way
 * and not whole has been damaged by hand. */
static bool publish(const char *draft, const char *folder, struct problem *problem)
{
    if (rename(draft, folder) == 0 || build_is_in(folder)) return true;
    remove_build(folder);
    return rename(draft, folder) == 0 || FAIL(problem, "cannot make %s: %m", folder);
}

bool build_into(const char *folder, const struct mpi_use *mpi, const char *mpicc, struct problem *problem)
{
    char unique[48];
    struct wrapper wrapper;
    if (!wrapper_of_mpi(mpi, mpicc, &wrapper, problem)) return false;
    snprintf(unique, sizeof unique, "draft-%d-%" PRIx64, getpid(), clock_read(CLOCK_REALTIME));
    struct path draft = joined(folder, ".", unique), log = joined(folder, ".", "log");
    bool is_built = compile(draft.text, log.text, mpi, &wrapper, problem) &&
                    check(draft.text, mpi, problem) && publish(draft.text, folder, problem);
    remove_build(draft.text);
    return is_built;
}
