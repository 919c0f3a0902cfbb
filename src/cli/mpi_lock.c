#include "cli/mpi_lock.h"

#include "base/bytes.h"
#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* In seconds: long enough for all ranks of a job to start. Either way, since their clocks may differ. */
enum { FAILURE_LIFETIME = 120 };

struct record {
    int64_t time;
    uint64_t tools;
    struct problem failure;
};

static bool open_file(struct build_lock *lock)
{
    lock->fd = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    return lock->fd >= 0;
}

static bool cannot_write(const char *path, struct problem *problem)
{
    return FAIL(problem, "cannot write %s: %m; set XDG_CACHE_HOME to another folder", path);
}

bool build_lock_open(struct build_lock *lock, const char *folder, uint64_t tools, struct problem *problem)
{
    *lock = (struct build_lock){.fd = -1, .tools = tools};
    snprintf(lock->path, sizeof lock->path, "%s.lock", folder);
    return (make_parent_folders(lock->path) && open_file(lock)) || cannot_write(lock->path, problem);
}

/* Some cluster file systems have no locks. Then one rank of each machine builds. */
static bool move_to_this_machine(struct build_lock *lock)
{
    char name[NAME_MAX + 1];
    struct stat status;
    const char *folder = setting_text("TMPDIR");
    snprintf(name, sizeof name, "%.*s", NAME_MAX, basename(lock->path));
    snprintf(lock->path, sizeof lock->path, "%s/yonder-%u-%s", folder ? folder : "/tmp", getuid(), name);
    close(lock->fd);
    lock->is_local = true;
    if (!open_file(lock) || fstat(lock->fd, &status) != 0) return false;
    errno = EPERM;
    return status.st_uid == getuid();
}

enum lock_result build_lock_try(struct build_lock *lock, struct problem *problem)
{
    if (lockf(lock->fd, F_TLOCK, 0) == 0) return LOCK_TAKEN;
    if (errno == EACCES || errno == EAGAIN) return LOCK_BUSY;
    if (!lock->is_local && move_to_this_machine(lock)) return build_lock_try(lock, problem);
    problem_set(problem, "cannot lock %s: %m", lock->path);
    return LOCK_BROKEN;
}

void build_lock_close(struct build_lock *lock)
{
    if (lock->fd >= 0) close(lock->fd);
}

bool build_lock_note(struct build_lock *lock, const char *failure, struct problem *problem)
{
    struct record record = {time(NULL), lock->tools};
    problem_set(&record.failure, "%s", failure);
    errno = ENOSPC; /* for a short write */
    return (pwrite(lock->fd, &record, sizeof record, 0) == sizeof record && fsync(lock->fd) == 0) ||
           cannot_write(lock->path, problem);
}

bool build_lock_recall(struct build_lock *lock, struct problem *failure)
{
    struct record record;
    if (pread(lock->fd, &record, sizeof record, 0) != sizeof record) return false;
    int64_t now = time(NULL);
    problem_set(failure, "%.*s", (int)sizeof failure->text - 1, record.failure.text);
    return *failure->text && record.tools == lock->tools && record.time > now - FAILURE_LIFETIME &&
           record.time < now + FAILURE_LIFETIME;
}
