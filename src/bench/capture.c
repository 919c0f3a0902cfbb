#include "bench/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words[count]) count++;
    return count;
}

static bool is_replaced(const char *variable, char *const *settings)
{
    for (; *settings; settings++)
        if (strncmp(variable, *settings, strcspn(*settings, "=") + 1) == 0) return true;
    return false;
}

static char **environment_with(char *const *settings)
{
    size_t count = count_words(settings);
    char **all = calloc(count + count_words(environ) + 1, sizeof *all);
    if (!all) return NULL;
    memcpy(all, settings, count * sizeof *all);
    for (char **variable = environ; *variable; variable++)
        if (!is_replaced(*variable, settings)) all[count++] = *variable;
    return all;
}

/* Spawned, since the child of a fork may not be safe in an MPI rank. Returns an errno. */
static int run_to_end(char *const *settings, char *const *words, int out, int err, int *status)
{
    char **environment = environment_with(settings);
    if (!environment) return ENOMEM;
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    int error = posix_spawn(&child, words[0], &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    while (!error && waitpid(child, status, 0) < 0)
        if (errno != EINTR) error = errno;
    return error;
}

static bool read_back(int file, struct bytes *text)
{
    return lseek(file, 0, SEEK_SET) == 0 && bytes_read_file(text, file, SIZE_MAX);
}

static void explain(const char *program, int status, int err, struct problem *problem)
{
    struct bytes said = {0}, line = {0};
    char *rest = read_back(err, &said) ? (char *)said.data : NULL;
    for (const char *part; (part = strsep(&rest, "\n"));)
        if (*part) bytes_printf(&line, "%s%s", line.size ? "; " : "", part);
    if (line.size)
        problem_set(problem, "%s", bytes_text(&line));
    else if (WIFSIGNALED(status))
        problem_set(problem, "%s was ended by a signal: %s", program, strsignal(WTERMSIG(status)));
    else
        problem_set(problem, "%s has exited with %d", program, WEXITSTATUS(status));
    bytes_free(&said);
    bytes_free(&line);
}

/* Files in place of pipes, so that nothing here wakes up during the measurement. */
bool capture_output(char *const *settings, char *const *words, struct bytes *output, struct problem *problem)
{
    int out = memfd_create("output", MFD_CLOEXEC), err = memfd_create("errors", MFD_CLOEXEC), status = 0;
    int error = out < 0 || err < 0 ? errno : run_to_end(settings, words, out, err, &status);
    if (!error && !read_back(out, output)) error = errno;
    if (error)
        problem_set(problem, "cannot run %s: %s", words[0], strerror(error));
    else if (status)
        explain(words[0], status, err, problem);
    if (out >= 0) close(out);
    if (err >= 0) close(err);
    return !error && !status;
}
