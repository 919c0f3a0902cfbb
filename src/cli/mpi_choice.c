#include "cli/mpi_choice.h"

#include "base/install.h"
#include "cli/mpi_build.h"
#include "cli/mpi_launcher.h"
#include "cli/mpi_probe.h"
#include "cli/mpi_program.h"
#include "cli/mpi_wrapper.h"

#include <stdio.h>
#include <stdlib.h>

static const char *library_of(const struct mpi_use *use)
{
    return *use->path ? use->path : use->soname;
}

/* On the heap, or NULL. `its` becomes the MPI that it would load. */
static char *installed_library(const struct family *family, struct mpi_use *its)
{
    char part[64];
    struct problem ignored;
    if (!family) return NULL;
    snprintf(part, sizeof part, "lib/yonder/%s/" THREAD_LIBRARY, family->name);
    char *library = install_path(part, &ignored);
    if (library) find_mpi_of_elf(library, its, &ignored);
    return library;
}

static bool take_from_wrapper(const char *name, struct mpi_use *use, struct problem *problem)
{
    struct wrapper wrapper;
    return wrapper_named(name, &wrapper, problem) && name_mpi_library(wrapper.mpi.path, use, problem);
}

static bool take_from_family(const struct family *family, struct mpi_use *use, struct problem *problem)
{
    struct wrapper wrapper;
    struct mpi_use installed = {.has_casper = use->has_casper};
    if (find_mpi_of_launcher(family, use)) return true;
    free(installed_library(family, &installed));
    *use = installed;
    if (*use->path) return true;
    *use->soname = '\0';
    if (wrapper_of_family(family, &wrapper)) return name_mpi_library(wrapper.mpi.path, use, problem);
    return FAIL(problem, "cannot find %s; give --mpi the path of its library", family->title);
}

/* For a program that does not show its MPI, or without one. */
static bool guess_mpi(const char *program, const struct mpi_request *request, struct mpi_use *use,
                      struct problem *problem)
{
    const struct family *family = request->family ? request->family : family_of_launcher();
    if (request->library) return name_mpi_library(request->library, use, problem);
    if (request->build.mpicc) return take_from_wrapper(request->build.mpicc, use, problem);
    if (family) return take_from_family(family, use, problem);
    if (!program) return take_from_wrapper("mpicc", use, problem);
    return FAIL(problem, "cannot tell which MPI %s uses; add --mpi mpich, --mpi openmpi or --mpi LIBRARY",
                program);
}

static bool agrees(const char *program, const struct mpi_request *request, const struct mpi_use *use,
                   struct problem *problem)
{
    struct mpi_use named = {0}, found = {0};
    if (request->family && request->family != family_of_library(use->soname))
        return FAIL(problem, "--mpi says %s, but %s uses %s", request->family->name, program,
                    library_of(use));
    if (!request->library) return true;
    if (!name_mpi_library(request->library, &named, problem)) return false;
    return !*use->path || !name_mpi_library(use->path, &found, problem) ||
           strcmp(named.path, found.path) == 0 ||
           FAIL(problem, "--mpi says %s, but %s uses %s", request->library, program, use->path);
}

bool choose_mpi(char **words, const struct mpi_request *request, struct mpi_use *use, struct problem *problem)
{
    if (!find_mpi_of_command(words, use, problem)) return false;
    if (!*use->soname) return guess_mpi(*words, request, use, problem);
    if (!agrees(*words, request, use, problem)) return false;
    return *use->path || !request->library || name_mpi_library(request->library, use, problem);
}

static char *folder_of(char *library)
{
    *strrchr(library, '/') = '\0';
    return library;
}

/* Releases share a soname, so it takes a trial to know. */
char *choose_libraries(const struct mpi_use *use, const struct mpi_request *request, struct problem *problem)
{
    struct mpi_use its = {0};
    char *installed = installed_library(family_of_library(use->soname), &its), *built = NULL;
    enum fit fit = !installed || strcmp(its.soname, use->soname) != 0 ? DOES_NOT_FIT
                   : *use->path                                       ? fit_of(installed, use->path, problem)
                                                                      : FITS;
    if (fit == FITS) return folder_of(installed);
    if (*use->path)
        built = cache_obtain(use, &request->build, problem);
    else
        problem_set(problem, "the dynamic loader does not find %s; set LD_LIBRARY_PATH", use->soname);
    if (!built && fit == FIT_UNKNOWN) return folder_of(installed); /* it checks again in MPI_Init */
    free(installed);
    return built;
}
