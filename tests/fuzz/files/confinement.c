/* Inputs name files and programs. These wrappers let them reach only the scratch folder, run nothing, and
 * leave the environment alone. */
#include "files/confinement.h"

#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

char *__real_realpath(const char *path, char *real);
int __real_access(const char *path, int mode);
int __real_pipe2(int ends[2], int flags);

struct blob output_of_programs;
int lookups_left;

char *__wrap_realpath(const char *path, char *real)
{
    size_t length = strlen(scratch_folder);
    bool inside = lookups_left-- > 0 && __real_realpath(path, real) &&
                  strncmp(real, scratch_folder, length) == 0 && (real[length] == '/' || real[length] == '\0');
    errno = ENOENT;
    return inside ? real : NULL;
}

int __wrap_access(const char *path, int mode)
{
    char real[PATH_MAX];
    return __wrap_realpath(path, real) ? __real_access(real, mode) : -1;
}

int __wrap_pipe2(int ends[2], int flags)
{
    REQUIRE(__real_pipe2(ends, flags) == 0 &&
            write_all(ends[1], output_of_programs.data, output_of_programs.size));
    return 0;
}

int __wrap_fork(void)
{
    return -1;
}

bool __wrap_fabric_check(const char *host, struct problem *problem)
{
    return FAIL(problem, "there is no RDMA here");
}

int __wrap_clearenv(void)
{
    return 0;
}

int __wrap_unsetenv(const char *name)
{
    return 0;
}

int __wrap_putenv(char *setting)
{
    free(setting);
    return 0;
}

/* The real setenv keeps every value for ever. */
const char *private_servers_text;
const char *__real_setting_text(const char *name);

const char *__wrap_setting_text(const char *name)
{
    return strcmp(name, PRIVATE_SERVERS) == 0 ? private_servers_text : __real_setting_text(name);
}
