#include "cli/mpi_launcher.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_ANCESTORS = 16 };

static long parent_of(long process)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE *file = fopen(path, "re");
    const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file) fclose(file);
    return name_end && strlen(name_end) > strlen(") S ") ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static bool find_launcher(char program[PATH_MAX])
{
    long process = getppid();
    for (int i = 0; i < MOST_ANCESTORS && process > 0; i++, process = parent_of(process)) {
        char link[64];
        snprintf(link, sizeof link, "/proc/%ld/exe", process);
        if (realpath(link, program) && fnmatch("*/bin/@(hydra_pmi_proxy|mpiexec.*|[op]rted|[op]rterun|prte)",
                                               program, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

bool find_mpi_of_launcher(const struct family *family, struct mpi_use *use)
{
    static const char *const folders[] = {"lib", "lib64"};
    char program[PATH_MAX], path[PATH_MAX];
    if (!find_launcher(program)) return false;
    *strrchr(program, '/') = '\0';
    for (size_t i = 0; i < COUNT(folders); i++)
        for (size_t j = 0; j < COUNT(family->sonames); j++)
            if (snprintf(path, sizeof path, "%s/../%s/%s", program, folders[i], family->sonames[j]) <
                    PATH_MAX &&
                name_mpi_library(path, use, &(struct problem){0}))
                return true;
    return false;
}
