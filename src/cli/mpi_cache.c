#include "cli/mpi_cache.h"

#include "base/clock.h"
#include "base/install.h"
#include "base/settings.h"
#include "cli/mpi_build.h"
#include "cli/mpi_lock.h"
#include "cli/mpi_probe.h"

#include <gnu/libc-version.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PATIENCE_MINUTES = 10, LEAST_PAUSE_MS = 200 };

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? XXH64(text, strlen(text), seed) : seed + 1;
}

/* By contents, not by paths or times, which differ between a cluster's machines. */
static char *folder_for(const struct mpi_use *mpi, struct problem *problem)
{
    uint64_t of_mpi, of_kit;
    struct utsname system;
    char name[2 * NAME_MAX], *digest = install_path(KIT_PART "digest", problem);
    bool is_known =
        digest && fingerprint_of(digest, &of_kit, problem) && fingerprint_of(mpi->path, &of_mpi, problem);
    free(digest);
    if (!is_known) return NULL;
    uname(&system);
    snprintf(name, sizeof name, "mpi/%s-glibc%s-%016" PRIx64 "-%016" PRIx64, system.machine,
             gnu_get_libc_version(), of_mpi, of_kit);
    char *folder = cache_path(name);
    if (!folder) problem_set(problem, "there is no home folder to keep it in; set XDG_CACHE_HOME");
    return folder;
}

/* A user who has changed one of these after a failure gets a new try at once. */
static uint64_t hash_of_tools(const struct build_options *options)
{
    static const char *const variables[] = {"PATH", "MPICH_CC", "OMPI_CC", "I_MPI_CC"};
    uint64_t hash = hash_text(options->mpicc, 0);
    for (size_t i = 0; i < COUNT(variables); i++) hash = hash_text(getenv(variables[i]), hash);
    return hash;
}

/* True once we hold the lock or the libraries are there. It polls, since NFS hands a lock from one waiter to
 * the next only slowly. */
static bool await_turn(struct build_lock *lock, const char *folder, struct problem *problem)
{
    int64_t deadline = clock_now() + SECOND * 60 * PATIENCE_MINUTES;
    enum lock_result result;
    while ((result = build_lock_try(lock, problem)) == LOCK_BUSY) {
        if (clock_now() > deadline)
            return FAIL(problem, "another process has held %s for %d minutes; end it, or remove that file",
                        lock->path, PATIENCE_MINUTES);
        poll(NULL, 0, LEAST_PAUSE_MS + (int)(clock_now() / MICROSECOND % LEAST_PAUSE_MS));
        if (build_is_in(folder)) return true;
    }
    return result == LOCK_TAKEN;
}

static bool build_in_turn(struct build_lock *lock, const char *folder, const struct mpi_use *mpi,
                          const struct build_options *options, struct problem *problem)
{
    struct problem other;
    if (!options->insists && build_lock_recall(lock, &other))
        return FAIL(problem, "%s (as another process has just found; 'yonder mpi --prepare' tries again)",
                    other.text);
    if (!build_lock_note(lock, "", problem)) return false;
    if (build_into(folder, mpi, options->mpicc, problem)) return true;
    build_lock_note(lock, problem->text, &other);
    return false;
}

static bool build_once(const char *folder, const struct mpi_use *mpi, const struct build_options *options,
                       struct problem *problem)
{
    struct build_lock lock;
    bool is_built = build_lock_open(&lock, folder, hash_of_tools(options), problem) &&
                    await_turn(&lock, folder, problem) &&
                    (build_is_in(folder) || build_in_turn(&lock, folder, mpi, options, problem));
    build_lock_close(&lock);
    return is_built;
}

char *cache_obtain(const struct mpi_use *mpi, const struct build_options *options, struct problem *problem)
{
    struct problem why;
    char *folder = folder_for(mpi, &why);
    if (folder && (build_is_in(folder) || build_once(folder, mpi, options, &why))) return folder;
    problem_set(problem, "cannot build a library for %s: %s", mpi->path, why.text);
    free(folder);
    return NULL;
}
