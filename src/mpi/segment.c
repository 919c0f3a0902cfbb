#include "mpi/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static void *map_and_close(int fd, size_t size, int error, struct problem *problem)
{
    void *memory = error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        problem_set(problem, "cannot share %zu bytes in /dev/shm: %s", size, strerror(error ? error : errno));
    if (fd >= 0) close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

void *segment_make(size_t size, char name[SEGMENT_NAME_SIZE], struct problem *problem)
{
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) < 0) return map_and_close(-1, size, errno, problem);
    snprintf(name, SEGMENT_NAME_SIZE, "/yonder-%016lx", unique);
    int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600), error = fd < 0 ? errno : EINTR;
    while (fd >= 0 && error == EINTR) error = posix_fallocate(fd, 0, (off_t)size);
    void *memory = map_and_close(fd, size, error, problem);
    if (!memory && fd >= 0) shm_unlink(name);
    return memory;
}

void *segment_attach(const char *name, size_t size, struct problem *problem)
{
    int fd = shm_open(name, O_RDWR, 0);
    return map_and_close(fd, size, fd < 0 ? errno : 0, problem);
}

void segment_forget_name(const char *name)
{
    shm_unlink(name);
}
