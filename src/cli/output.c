#include "cli/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void read_output_of(char *const *words, const char *setting, struct bytes *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    pid_t child = fork();
    if (child == 0) {
        int null = open("/dev/null", O_RDWR);
        dup2(ends[1], STDOUT_FILENO);
        dup2(null, STDIN_FILENO);
        dup2(null, STDERR_FILENO);
        putenv((char *)setting);
        execvp(words[0], words);
        _exit(127);
    }
    close(ends[1]);
    bytes_read_file(output, ends[0], SIZE_MAX);
    close(ends[0]);
    if (child > 0) waitpid(child, NULL, 0);
}
