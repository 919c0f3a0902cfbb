#include "cli/mpi_child.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct tool {
    const char *const *words;
    const char *compiler;
};

static int collect(pid_t child, int fd, struct bytes *output)
{
    int status = 0;
    if (child < 0) {
        bytes_printf(output, "cannot start a process: %m");
        return -1;
    }
    bytes_read_file(output, fd, SIZE_MAX);
    bytes_printf(output, "%s", "");
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int run_in_child(int (*work)(const void *argument), const void *argument, struct bytes *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return collect(-1, -1, output);
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL); /* where it is ignored, a child leaves no status */
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        _exit(work(argument));
    }
    close(ends[1]);
    int status = collect(child, ends[0], output);
    close(ends[0]);
    signal(SIGCHLD, inherited);
    return status;
}

/* The launcher may have bound us to one core, while the ranks on the others only wait. */
static void use_all_cores(void)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    unsetenv("OMP_NUM_THREADS"); /* nproc obeys it */
}

static int become_tool(const void *argument)
{
    static const char *const variables[] = {"MPICH_CC", "OMPI_CC", "I_MPI_CC"};
    const struct tool *tool = argument;
    for (size_t i = 0; tool->compiler && i < COUNT(variables); i++) setenv(variables[i], tool->compiler, 1);
    unsetenv("LD_PRELOAD");
    setenv("LC_ALL", "C", 1);
    use_all_cores();
    execvp(*tool->words, (char *const *)tool->words);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", *tool->words, strerror(errno));
    return 127;
}

bool run_build_tool(const char *const *words, const char *compiler, struct bytes *output)
{
    return run_in_child(become_tool, &(struct tool){words, compiler}, output) == 0;
}

struct problem failure_in(const struct bytes *output)
{
    struct problem why;
    const char *text = bytes_text(output), *line = strstr(text, "error");
    if (!line) line = text + strspn(text, "-\n"); /* Open MPI frames its messages */
    while (line > text && line[-1] != '\n') line--;
    int length = (int)strcspn(line, "\n");
    problem_set(&why, "%.*s", length && length < 300 ? length : 300, length ? line : "it gives no reason");
    return why;
}
