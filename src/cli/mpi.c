#include "cli/commands.h"
#include "cli/mpi_build.h"
#include "cli/mpi_choice.h"
#include "cli/mpi_preload.h"
#include "cli/mpi_program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "Usage: mpiexec [OPTION...] yonder mpi [--mpi MPI] [--mpicc FILE] [--] PROGRAM [ARGUMENT...]\n"
    "       yonder mpi --prepare [--mpi MPI] [--mpicc FILE] [PROGRAM]\n\n"
    "Becomes PROGRAM, with a library that keeps its MPI communication going while it computes.\n"
    "A sleeping thread does that; with CSP_NG=N, or in a program linked with libcasper, N ranks of each node "
    "do.\n"
    "For an MPI that it has not met, it first builds that library, once, and keeps it in your cache.\n\n"
    "  --mpi MPI     mpich, openmpi or the path of the MPI's library, where neither the program nor the\n"
    "                launcher shows it\n"
    "  --mpicc FILE  that MPI's compiler wrapper, if it is neither beside the library nor in PATH\n"
    "  --prepare     only build, for nodes without a compiler; prints the folder that has libcasper.so\n";

static bool preload_library(const char *library, const struct mpi_use *use, struct problem *problem)
{
    struct mpi_use ours = {0};
    if (!find_mpi_of_elf(library, &ours, problem)) return false;
    /* Of two copies with one soname the first to be loaded stays, and our library would ask first. */
    bool is_another_copy = *use->path && strcmp(ours.path, use->path) != 0;
    return preload_add(library, is_another_copy ? use->path : NULL, problem);
}

static char *libraries_for(char **words, const struct mpi_request *request, struct mpi_use *use,
                           struct problem *problem)
{
    *use = (struct mpi_use){.has_casper = preload_remove_engines()};
    return choose_mpi(words, request, use, problem) ? choose_libraries(use, request, problem) : NULL;
}

static bool preload_for(char **words, const struct mpi_request *request, struct problem *problem)
{
    struct mpi_use use;
    char library[PATH_MAX], *folder = libraries_for(words, request, &use, problem);
    if (!folder) return false;
    snprintf(library, sizeof library, "%s/%s", folder, use.has_casper ? CASPER_LIBRARY : THREAD_LIBRARY);
    free(folder);
    return preload_library(library, &use, problem);
}

static int prepare(char **words, const struct mpi_request *request)
{
    struct mpi_use use;
    struct problem problem;
    if (*words && !find_program(*words, (char[PATH_MAX]){0}))
        return complain(127, "cannot find the program %s", *words);
    char *folder = libraries_for(words, request, &use, &problem);
    if (!folder) return complain(1, "%s", problem.text);
    puts(folder);
    free(folder);
    return 0;
}

static int become(char **words, const struct mpi_request *request)
{
    struct problem problem;
    char path[PATH_MAX];
    bool is_found = find_program(*words, path);
    if (is_found && !preload_for(words, request, &problem)) return complain(1, "%s", problem.text);
    execvp(is_found ? path : *words, words); /* without a program, it is execvp that knows the reason */
    return complain(errno == ENOENT ? 127 : 126, "cannot run %s: %s", *words, strerror(errno));
}

int mpi_main(int argc, char **argv)
{
    static const struct option options[] = {{"mpi", required_argument, NULL, 'm'},
                                            {"mpicc", required_argument, NULL, 'c'},
                                            {"prepare", no_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct mpi_request request = {0};
    bool only_prepares = false;
    for (int option; (option = next_option(argc, argv, options, help)) != -1;) {
        if (option == 'p') only_prepares = request.build.insists = true;
        if (option == 'c') request.build.mpicc = optarg;
        if (option != 'm') continue;
        request.family = family_named(optarg);
        request.library = strchr(optarg, '/') ? optarg : NULL;
        if (!request.family && !request.library)
            return complain(EXIT_USAGE, "--mpi is '%s'; set it to mpich or openmpi, or to a library's path",
                            optarg);
    }
    if (only_prepares) return prepare(apply_env(argv + optind), &request);
    if (optind == argc) return complain(EXIT_USAGE, "no program to run; see 'yonder mpi --help'");
    return become(apply_env(argv + optind), &request);
}
