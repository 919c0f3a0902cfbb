#include "base/install.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *install_path(const char *part, struct problem *problem)
{
    char program[PATH_MAX], *path = NULL;
    if (!realpath("/proc/self/exe", program) ||
        asprintf(&path, "%s/%s", dirname(dirname(program)), part) < 0) {
        problem_set(problem, "cannot find this program's own file: %s", strerror(errno));
        return NULL;
    }
    if (access(path, R_OK) == 0) return path;
    problem_set(problem, "cannot use %s: %s; install Yonder again", path, strerror(errno));
    free(path);
    return NULL;
}
