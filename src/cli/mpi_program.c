#include "cli/mpi_program.h"

#include "cli/output.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_FIRST_LINE = 256, MOST_INTERPRETERS = 5 }; /* as in the kernel */

static bool is_word(const char *word, const char *expected)
{
    return word && strcmp(word, expected) == 0;
}

/* Goes through `env [-i] [-u NAME] [--] [NAME=VALUE...]`, and returns the rest. */
static char **walk_env(char **words, bool apply)
{
    for (words++; is_word(*words, "-i") || is_word(*words, "-") || (is_word(*words, "-u") && words[1]);
         words++) {
        const char *name = is_word(*words, "-u") ? *++words : NULL;
        if (apply) name ? unsetenv(name) : clearenv();
    }
    words += is_word(*words, "--");
    for (; *words && **words != '-' && strchr(*words, '='); words++)
        if (apply) putenv(strdup(*words));
    return words;
}

char **apply_env(char **words)
{
    while (*words && is_word(basename(*words), "env")) {
        const char *program = *walk_env(words, false);
        if (!program || *program == '-') break; /* env itself knows its other options */
        words = walk_env(words, true);
    }
    return words;
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/')) return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_executable(path);
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name) < PATH_MAX &&
            is_executable(path))
            return true;
        folder += length;
        if (!*folder) return false;
    }
}

/* Prints the file of mpi4py's extension, unless it has one for each MPI and chooses as it starts. It imports
 * nothing of mpi4py. The argument is the script, whose folder Python would search first. */
static const char find_mpi4py[] =
    "import os, sys\n"
    "from importlib.machinery import PathFinder\n"
    "if sys.argv[1] and sys.path[0] == '':\n"
    "    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[1]))\n"
    "package = next(filter(None, (finder.find_spec('mpi4py', None) for finder in sys.meta_path)))\n"
    "origin = PathFinder.find_spec('MPI', package.submodule_search_locations).origin\n"
    "sys.stdout.buffer.write(b'\\0' + os.fsencode(origin) + b'\\0')\n";

/* Appends to `flags` those of Python's options that change where it finds modules. Returns the script, or ""
 * for -m, -c and standard input. */
static char *read_python_options(char **words, char flags[8])
{
    for (words++; *words && **words == '-' && (*words)[1]; words++) {
        size_t plain = (*words)[1] == '-' ? strlen(*words) : strcspn(*words, "cmWX");
        for (const char *flag = "EIPSs"; *flag; flag++)
            if ((*words)[1] != '-' && memchr(*words, *flag, plain) && !strchr(flags, *flag))
                flags[strlen(flags)] = *flag;
        char with_value = (*words)[plain];
        if (with_value == 'c' || with_value == 'm') return "";
        if (with_value && !(*words)[plain + 1] && words[1]) words++;
    }
    return *words && **words != '-' ? *words : "";
}

static bool find_mpi_of_python(char **words, struct mpi_use *use, struct problem *problem)
{
    char flags[8] = "-B", *script = read_python_options(words, flags);
    struct bytes output = {0};
    /* A site's start-up code may import mpi4py, and may print. */
    read_output_of((char *[]){*words, flags, "-c", (char *)find_mpi4py, script, NULL},
                   "MPI4PY_RC_INITIALIZE=0", &output);
    char *text = blob_copy(bytes_blob(&output));
    bool fine =
        !text || strlen(text) == output.size || find_mpi_of_elf(text + strlen(text) + 1, use, problem);
    free(text);
    bytes_free(&output);
    return fine;
}

/* Splits a script's #! line, in `line`, into `words`, and adds the script. False if it is no script. */
static bool read_interpreter(char *script, char line[LONGEST_FIRST_LINE + 1], char **words)
{
    int fd = open(script, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool is_script = read(fd, line, LONGEST_FIRST_LINE) > 2 && strncmp(line, "#!", 2) == 0;
    close(fd);
    if (!is_script) return false;
    *strchrnul(line, '\n') = '\0';
    size_t count = 0;
    for (char *rest = line + 2, *word; (word = strtok_r(rest, " \t", &rest));) {
        bool is_split_option = count == 1 && is_word(basename(*words), "env") && is_word(word, "-S");
        if (!is_split_option) words[count++] = word;
    }
    words[count] = script;
    return count > 0;
}

static bool follow(char **words, int depth, struct mpi_use *use, struct problem *problem)
{
    char path[PATH_MAX], line[LONGEST_FIRST_LINE + 1] = "", *interpreter[LONGEST_FIRST_LINE / 2 + 2] = {0};
    if (depth > MOST_INTERPRETERS || !*words || !find_program(*words, path)) return true;
    if (!find_mpi_of_elf(path, use, problem)) return false;
    if (*use->soname) return true;
    /* By its name, since it may be a script that picks a version. */
    if (fnmatch("@(python|pypy)*([0-9.])?([dmt])", basename(path), FNM_EXTMATCH) == 0)
        return find_mpi_of_python(words, use, problem);
    return !read_interpreter(path, line, interpreter) ||
           follow(apply_env(interpreter), depth + 1, use, problem);
}

bool find_mpi_of_command(char **words, struct mpi_use *use, struct problem *problem)
{
    return follow(words, 0, use, problem);
}
