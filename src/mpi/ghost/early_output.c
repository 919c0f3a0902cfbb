#include "mpi/ghost/early_output.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static char *held;
static size_t held_size;

/* Only glibc shows a buffer's contents. */
void early_output_hold(void)
{
#ifdef __GLIBC__
    flockfile(stdout);
    held_size = fwide(stdout, 0) < 0 ? __fpending(stdout) : 0;
    held = held_size ? malloc(held_size) : NULL;
    if (held) {
        memcpy(held, stdout->_IO_write_base, held_size);
        __fpurge(stdout);
    }
    funlockfile(stdout);
#endif
}

void early_output_release(void)
{
    if (held) fwrite(held, 1, held_size, stdout);
    free(held);
    held = NULL;
}
