#include "base/install.h"
#include "cli/commands.h"
#include "cli/mpi_family.h"
#include "cli/mpi_preload.h"
#include "cli/mpi_program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "Usage: mpiexec [OPTION...] yonder mpi [--mpi mpich|openmpi] [--] PROGRAM [ARGUMENT...]\n\n"
    "Becomes PROGRAM, with a library that keeps its MPI communication going while it computes.\n"
    "A sleeping thread does that; with CSP_NG=N, or in a program linked with libcasper, N ranks of each node "
    "do.\n\n"
    "  --mpi NAME  the program's MPI, where neither the program nor the launcher shows it\n";

static const char *library_of(const struct mpi_use *use)
{
    return *use->path ? use->path : use->soname;
}

/* `family` comes in as the one that the user has named, or NULL. */
static bool choose_family(const char *program, const struct mpi_use *use, const struct family **family,
                          struct problem *problem)
{
    if (!*use->soname) {
        if (!*family) *family = family_of_launcher();
        return *family ||
               FAIL(problem, "cannot tell which MPI %s uses; add --mpi mpich or --mpi openmpi", program);
    }
    const struct family *named = *family;
    *family = family_of_library(use->soname);
    if (!*family)
        return FAIL(problem, "%s uses %s, an MPI for which Yonder has no library", program, library_of(use));
    return !named || named == *family ||
           FAIL(problem, "--mpi says %s, but %s uses %s (%s)", named->name, program, (*family)->title,
                library_of(use));
}

static bool preload_library(const char *library, const char *program, const struct mpi_use *use,
                            struct problem *problem)
{
    struct mpi_use ours = {0};
    if (!*use->soname) return preload_add(library, NULL, problem);
    if (!find_mpi_of_elf(library, &ours, problem)) return false;
    if (strcmp(ours.soname, use->soname) != 0)
        return FAIL(problem, "%s uses %s, but this Yonder was built for %s; build it with the program's MPI",
                    program, library_of(use), library_of(&ours));
    /* Of two copies with one soname the first to be loaded stays, and our library would ask first. */
    bool is_another_copy = *use->path && strcmp(ours.path, use->path) != 0;
    return preload_add(library, is_another_copy ? use->path : NULL, problem);
}

static bool preload_for(char **words, const struct family *family, struct problem *problem)
{
    struct mpi_use use = {.has_casper = preload_remove_engines()};
    if (!find_mpi_of_command(words, &use, problem) || !choose_family(*words, &use, &family, problem))
        return false;
    char part[64];
    snprintf(part, sizeof part, "lib/yonder/%s/lib%s.so", family->name,
             use.has_casper ? "casper" : "yonder-mpi");
    char *library = install_path(part, problem);
    if (!library)
        return FAIL(problem,
                    "this Yonder has no library for %s (%s); build it where that MPI's mpicc is found",
                    family->title, part);
    bool preloaded = preload_library(library, *words, &use, problem);
    free(library);
    return preloaded;
}

int mpi_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"mpi", required_argument, NULL, 'm'}, {"help", no_argument, NULL, 'h'}, {0}};
    const struct family *named = NULL;
    while (next_option(argc, argv, options, help) != -1) {
        named = family_named(optarg);
        if (!named) return complain(EXIT_USAGE, "--mpi is '%s'; set it to mpich or openmpi", optarg);
    }
    if (optind == argc) return complain(EXIT_USAGE, "no program to run; see 'yonder mpi --help'");

    struct problem problem;
    char path[PATH_MAX], **words = apply_env(argv + optind);
    bool is_found = find_program(*words, path);
    if (is_found && !preload_for(words, named, &problem)) return complain(1, "%s", problem.text);
    execvp(is_found ? path : *words, words); /* without a program, it is execvp that knows the reason */
    return complain(errno == ENOENT ? 127 : 126, "cannot run %s: %s", *words, strerror(errno));
}
