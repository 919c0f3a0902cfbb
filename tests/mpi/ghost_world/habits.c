/* ghost_habits filter|signals: what programs do around MPI. Every process first leaves a file with its id. */
#include "scenario.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void say_goodbye(void)
{
    puts("exit handler");
}

static bool is_launched_first(void)
{
    const char *launched = getenv("PMI_RANK");
    if (!launched) launched = getenv("OMPI_COMM_WORLD_RANK");
    return launched && strcmp(launched, "0") == 0;
}

/* Adds up its input, of which it reads the first line before MPI starts. */
static int filter(void)
{
    static char buffer[BUFSIZ];
    char line[32];
    long sum = 0;
    CHECK(setvbuf(stdout, buffer, _IOFBF, sizeof buffer) == 0 && atexit(say_goodbye) == 0);
    puts("prologue");
    if (is_launched_first() && fgets(line, sizeof line, stdin)) sum = strtol(line, NULL, 10);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    while (rank == 0 && fgets(line, sizeof line, stdin)) sum += strtol(line, NULL, 10);
    MPI_Finalize();
    usleep(300000); /* for the ghosts to exit, and the launcher to see it */
    printf("sum %ld\n", sum);
    return 3;
}

static void acknowledge(int number)
{
    (void)number;
    if (write(STDOUT_FILENO, "told\n", strlen("told\n")) < 0) _exit(1);
}

/* Handles SIGVTALRM from the start, and SIGTERM once MPI runs. MPI_Init may load an OpenCL driver, whose LLVM
 * takes over SIGUSR1 and SIGUSR2. */
static int await_signals(void)
{
    signal(SIGVTALRM, acknowledge);
    MPI_Init(NULL, NULL);
    signal(SIGTERM, acknowledge);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    stay_outside();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    char mark[32];
    snprintf(mark, sizeof mark, "process-%d", getpid());
    CHECK(argc == 2 && mkdir(mark, 0700) == 0);
    return strcmp(argv[1], "filter") == 0 ? filter() : await_signals();
}
