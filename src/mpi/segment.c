#include "mpi/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static void *map_and_close(int fd, size_t offset, size_t size, int error, struct problem *problem)
{
    void *memory =
        error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (memory == MAP_FAILED)
        problem_set(problem, "cannot share %zu bytes in /dev/shm: %s", size, strerror(error ? error : errno));
    if (fd >= 0) close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

/* `fd` is what shm_open has just returned. */
static void *back_and_map(int fd, size_t offset, size_t size, struct problem *problem)
{
    int error = fd < 0 ? errno : EINTR;
    while (fd >= 0 && error == EINTR) error = posix_fallocate(fd, (off_t)offset, (off_t)size);
    return map_and_close(fd, offset, size, error, problem);
}

void *segment_make(size_t size, char name[SEGMENT_NAME_SIZE], struct problem *problem)
{
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) < 0) return map_and_close(-1, 0, size, errno, problem);
    snprintf(name, SEGMENT_NAME_SIZE, "/yonder-%016lx", unique);
    int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    void *memory = back_and_map(fd, 0, size, problem);
    if (!memory && fd >= 0) shm_unlink(name);
    return memory;
}

void *segment_attach(const char *name, size_t size, struct problem *problem)
{
    int fd = shm_open(name, O_RDWR, 0);
    return map_and_close(fd, 0, size, fd < 0 ? errno : 0, problem);
}

void *segment_extend(const char *name, size_t offset, size_t size, struct problem *problem)
{
    return back_and_map(shm_open(name, O_RDWR, 0), offset, size, problem);
}

void segment_forget_name(const char *name)
{
    shm_unlink(name);
}

/* Only the node's first rank gets the memory. */
static void *make_and_tell(MPI_Comm node, size_t size, char name[SEGMENT_NAME_SIZE], struct problem *problem)
{
    int place;
    mpi.Comm_rank(node, &place);
    void *memory = place == 0 ? segment_make(size, name, problem) : NULL;
    mpi.Bcast(name, SEGMENT_NAME_SIZE, MPI_CHAR, 0, node);
    return memory;
}

void *segment_share(MPI_Comm node, size_t size, struct problem *problem)
{
    char name[SEGMENT_NAME_SIZE] = "";
    void *made = make_and_tell(node, size, name, problem);
    void *memory = made || *problem->text ? made : segment_attach(name, size, problem);
    mpi.Barrier(node);
    if (made) segment_forget_name(name);
    return memory;
}

int segment_share_as_file(MPI_Comm node, size_t size, struct problem *problem)
{
    char name[SEGMENT_NAME_SIZE] = "";
    void *made = make_and_tell(node, size, name, problem);
    int fd = shm_open(name, O_RDWR, 0);
    if (fd < 0 && !*problem->text) problem_set(problem, "cannot share a file in /dev/shm: %m");
    mpi.Barrier(node);
    if (made) {
        segment_forget_name(name);
        munmap(made, size);
    }
    return fd;
}
