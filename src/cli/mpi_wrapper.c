#include "cli/mpi_wrapper.h"

#include "base/settings.h"
#include "cli/mpi_child.h"
#include "cli/mpi_probe.h"
#include "cli/mpi_program.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const names[] = {"mpicc", "mpicc_abi", "mpicc.mpich", "mpicc.openmpi"};

struct search {
    const struct mpi_use *mpi;   /* what it must link, or NULL and */
    const struct family *family; /* of which family that must be */
    struct wrapper *wrapper;
    struct problem first_failure;
};

/* The linker lists each file as "PATH" or "-lNAME (PATH)". */
static bool find_mpi_in_trace(const struct bytes *trace, struct mpi_use *mpi)
{
    char *lines = strdup(bytes_text(trace));
    *mpi = (struct mpi_use){0};
    for (char *rest = lines; rest && !*mpi->soname;) {
        const char *path = strchr(strsep(&rest, ")\n"), '/');
        if (path && strstr(basename(path), ".so")) name_mpi_library(path, mpi, &(struct problem){0});
    }
    free(lines);
    return *mpi->soname;
}

/* A wrapper may name a compiler that is not installed, as conda's do outside their environment. */
static bool try_linking(struct wrapper *wrapper, struct problem *problem)
{
    static const char *const compilers[] = {NULL, "cc", "gcc", "clang"};
    const char *words[] = {wrapper->path, "-shared",   "-Wl,--trace", "-o",   "/dev/null", "-x",
                           "c",           "/dev/null", "-x",          "none", NULL};
    for (size_t i = 0; i < COUNT(compilers); i++) {
        struct bytes trace = {0};
        wrapper->compiler = compilers[i];
        bool has_linked = run_build_tool(words, wrapper->compiler, &trace);
        bool has_mpi = has_linked && find_mpi_in_trace(&trace, &wrapper->mpi);
        if (i == 0)
            problem_set(problem, "%s cannot compile here (%s)", wrapper->path, failure_in(&trace).text);
        bytes_free(&trace);
        if (has_linked) return has_mpi || FAIL(problem, "%s links no shared MPI library", wrapper->path);
    }
    return false;
}

/* Links stay as they are: Open MPI's wrappers are one program, which goes by its name. */
bool wrapper_named(const char *name, struct wrapper *wrapper, struct problem *problem)
{
    char path[PATH_MAX], here[PATH_MAX] = "";
    if (!find_program(name, path) || (*path != '/' && !getcwd(here, sizeof here)) ||
        snprintf(wrapper->path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", path) >= PATH_MAX)
        return FAIL(problem, "cannot find the program %s", name);
    return try_linking(wrapper, problem);
}

/* The standard ABI has one header for all MPIs. */
static bool is_same_mpi(const struct mpi_use *a, const struct mpi_use *b)
{
    uint64_t of_a, of_b;
    struct problem ignored;
    if (strcmp(a->soname, b->soname) != 0) return false;
    return strstr(a->soname, "_abi.") || (fingerprint_of(a->path, &of_a, &ignored) &&
                                          fingerprint_of(b->path, &of_b, &ignored) && of_a == of_b);
}

static bool is_same_release(const struct mpi_use *a, const struct mpi_use *b)
{
    struct mpi_version of_a = version_of_mpi(a->path), of_b = version_of_mpi(b->path);
    return strcmp(a->soname, b->soname) == 0 && *of_a.text && strcmp(of_a.text, of_b.text) == 0;
}

static bool try_candidate(struct search *search, const char *name)
{
    struct problem problem;
    if (!find_program(name, (char[PATH_MAX]){0})) return false;
    if (!wrapper_named(name, search->wrapper, &problem)) {
        if (!*search->first_failure.text) search->first_failure = problem;
        return false;
    }
    const struct mpi_use *linked = &search->wrapper->mpi;
    return search->mpi ? is_same_mpi(linked, search->mpi)
                       : family_of_library(linked->soname) == search->family;
}

static bool try_folder(struct search *search, const char *folder, size_t length, const char *subfolder)
{
    char path[PATH_MAX];
    for (size_t i = 0; length && i < COUNT(names); i++)
        if (snprintf(path, sizeof path, "%.*s%s/%s", (int)length, folder, subfolder, names[i]) < PATH_MAX &&
            try_candidate(search, path))
            return true;
    return false;
}

/* PREFIX/bin, for a library in or below PREFIX/lib or PREFIX/lib64. */
static bool try_prefix_of(struct search *search, const char *library)
{
    const char *lib = NULL;
    for (const char *next = library; (next = strchr(next, '/')); next++)
        if (strncmp(next, "/lib/", strlen("/lib/")) == 0 || strncmp(next, "/lib64/", strlen("/lib64/")) == 0)
            lib = next;
    return lib && try_folder(search, library, (size_t)(lib - library), "/bin");
}

static bool try_path(struct search *search)
{
    const char *folder = setting_text("PATH");
    for (size_t length; folder && *folder; folder += length + (folder[length] == ':')) {
        length = strcspn(folder, ":");
        if (try_folder(search, folder, length, "")) return true;
    }
    return false;
}

bool wrapper_of_mpi(const struct mpi_use *mpi, const char *named, struct wrapper *wrapper,
                    struct problem *problem)
{
    if (named)
        return wrapper_named(named, wrapper, problem) &&
               (is_same_mpi(&wrapper->mpi, mpi) || is_same_release(&wrapper->mpi, mpi) ||
                FAIL(problem, "%s belongs to another MPI, %s", named, wrapper->mpi.path));
    char real[PATH_MAX];
    struct search search = {.mpi = mpi, .wrapper = wrapper};
    if ((realpath(mpi->path, real) && try_prefix_of(&search, real)) || try_path(&search)) return true;
    if (*search.first_failure.text)
        return FAIL(problem, "%s; run 'yonder mpi --prepare' where there is a C compiler",
                    search.first_failure.text);
    return FAIL(problem, "no mpicc beside it or in PATH belongs to it; name one with --mpicc");
}

bool wrapper_of_family(const struct family *family, struct wrapper *wrapper)
{
    return try_path(&(struct search){.family = family, .wrapper = wrapper});
}
