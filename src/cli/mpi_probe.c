#include "cli/mpi_probe.h"

#include "cli/mpi_child.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Constructors may print too. */
#define MARK "version of MPI: "

struct pair {
    const char *library, *mpi;
};

static int print_version(const void *mpi)
{
    static char version[64 << 10]; /* enough for any MPI */
    void *library = dlopen(mpi, RTLD_LAZY | RTLD_GLOBAL);
    int (*get)(char *, int *) = library ? dlsym(library, "PMPI_Get_library_version") : NULL;
    return !get || get(version, &(int){0}) != 0 || dprintf(STDOUT_FILENO, MARK "%s\n", version) < 0;
}

struct mpi_version version_of_mpi(const char *mpi)
{
    struct mpi_version version = {""};
    struct bytes output = {0};
    const char *mark =
        run_in_child(print_version, mpi, &output) == 0 ? strstr(bytes_text(&output), MARK) : NULL;
    const char *text = mark ? mark + strlen(MARK) : "";
    for (size_t size = 0; !strchr(",\n", *text) && size < sizeof version.text - 1; text++) {
        if (isalnum((unsigned char)*text) || *text == '.')
            version.text[size++] = *text;
        else if (size && version.text[size - 1] != ' ')
            version.text[size++] = ' ';
    }
    bytes_free(&output);
    return version;
}

static int try_together(const void *argument)
{
    const struct pair *pair = argument;
    if (!dlopen(pair->mpi, RTLD_LAZY | RTLD_GLOBAL)) return FIT_UNKNOWN;
    char path[64]; /* dlopen would expand a dollar in the library's own */
    snprintf(path, sizeof path, "/proc/self/fd/%d", open(pair->library, O_RDONLY | O_CLOEXEC));
    void *library = dlopen(path, RTLD_NOW);
    bool (*fits)(void) = library ? dlsym(library, "yonder_mpi_fits") : NULL;
    if (fits && fits()) return FITS;
    dprintf(STDOUT_FILENO, "%s\n", fits ? "the MPI is of another series" : dlerror());
    return DOES_NOT_FIT;
}

enum fit fit_of(const char *library, const char *mpi, struct problem *why)
{
    struct bytes output = {0};
    int status = run_in_child(try_together, &(struct pair){library, mpi}, &output);
    *why = failure_in(&output);
    bytes_free(&output);
    return status == FITS || status == DOES_NOT_FIT ? (enum fit)status : FIT_UNKNOWN;
}

bool fingerprint_of(const char *path, uint64_t *fingerprint, struct problem *problem)
{
    static char chunk[256 << 10];
    XXH3_state_t state;
    ssize_t size = -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    XXH3_64bits_reset(&state);
    while (fd >= 0 && (size = read(fd, chunk, sizeof chunk)) > 0)
        XXH3_64bits_update(&state, chunk, (size_t)size);
    *fingerprint = XXH3_64bits_digest(&state);
    if (size < 0) problem_set(problem, "cannot read %s: %m", path);
    if (fd >= 0) close(fd);
    return size == 0;
}
