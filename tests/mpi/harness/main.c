#include "scenario.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SCENARIOS = 256 };

static struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[MOST_SCENARIOS];
static int count;

void scenario_add(const char *name, void (*run)(void))
{
    CHECK(count < MOST_SCENARIOS);
    scenarios[count++] = (struct scenario){name, run};
}

static const struct scenario *scenario_named(const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(scenarios[i].name, name) == 0) return &scenarios[i];
    fail_at(__FILE__, __LINE__, "there is no scenario '%s'", name);
}

static int level_named(const char *name)
{
    if (strcmp(name, "single") == 0) return MPI_THREAD_SINGLE;
    if (strcmp(name, "funneled") == 0) return MPI_THREAD_FUNNELED;
    if (strcmp(name, "serialized") == 0) return MPI_THREAD_SERIALIZED;
    CHECK(strcmp(name, "multiple") == 0);
    return MPI_THREAD_MULTIPLE;
}

static void run(const struct scenario *scenario)
{
    scenario->run();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("passed %s\n", scenario->name);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char **names = argv + 1;
    if (*names && strncmp(*names, "--level=", strlen("--level=")) == 0) {
        asked_level = level_named(*names++ + strlen("--level="));
        MPI_Init_thread(&argc, &argv, asked_level, &provided_level);
    } else {
        MPI_Init(&argc, &argv);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; !*names && i < count; i++) run(&scenarios[i]);
    for (; *names; names++) run(scenario_named(*names));
    return MPI_Finalize();
}
