#include "scratch.h"

#include "base/settings.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[64];

int scratch_enter(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "%s/yonder-unit-XXXXXX", P_tmpdir);
    return !mkdtemp(folder) || chdir(folder) || clearenv() || setenv("HOME", folder, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

int scratch_leave(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *data, size_t size)
{
    assert_true(make_parent_folders(path));
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(fd >= 0 && write_all(fd, data, size) && close(fd) == 0);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}
