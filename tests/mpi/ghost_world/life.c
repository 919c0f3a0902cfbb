/* A job from start to end: ghost_life [--idle | --spawn]. Every process leaves a file with its id before MPI
 * starts, and the program's ranks take theirs away, so those of the ghosts remain. */
#include "scenario.h"

#include <casper.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void say_goodbye(void)
{
    puts("exit handler");
}

static int ghost_size(void)
{
    __typeof__(CSP_ghost_size) *ask;
    int ghosts = -1;
    *(void **)&ask = dlsym(RTLD_DEFAULT, "CSP_ghost_size");
    CHECK(ask && ask(NULL) == -1 && ask(&ghosts) == 0);
    return ghosts;
}

static void idle_in_an_epoch(void)
{
    MPI_Win win;
    MPI_Win_allocate(1024, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){0}, &win);
    MPI_Win_lock_all(0, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) CHECK(mkdir("idle", 0700) == 0);
    while (access("measured", F_OK) != 0) usleep(10000);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

/* Every process that the parents count must turn up. */
static void meet(MPI_Comm others)
{
    MPI_Comm all;
    MPI_Win win;
    int count = 1;
    MPI_Intercomm_merge(others, 0, &all);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQUAL(count, 4);
    MPI_Win_allocate(1024, 1, MPI_INFO_NULL, all, &(void *){0}, &win);
    MPI_Win_free(&win);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&others);
}

/* The children get the same library and settings as their parents. */
static void spawn(char *program)
{
    char *library, *arguments[] = {NULL, "CSP_NG=1", program, NULL};
    MPI_Comm children;
    CHECK(asprintf(&library, "LD_PRELOAD=%s", getenv("LD_PRELOAD")) > 0);
    arguments[0] = library;
    MPI_Comm_spawn("env", arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    free(library);
    meet(children);
}

int main(int argc, char **argv)
{
    char mark[32];
    MPI_Comm parent;
    snprintf(mark, sizeof mark, "ghost-%d", getpid());
    CHECK(mkdir(mark, 0700) == 0 && atexit(say_goodbye) == 0);
    MPI_Init(&argc, &argv);
    CHECK(rmdir(mark) == 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) printf("%d ranks, %d ghosts\n", size, ghost_size());
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) meet(parent);
    if (argc > 1 && strcmp(argv[1], "--idle") == 0) idle_in_an_epoch();
    if (argc > 1 && strcmp(argv[1], "--spawn") == 0) spawn(argv[0]);
    return MPI_Finalize();
}
