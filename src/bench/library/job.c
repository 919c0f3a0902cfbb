/* The job's start and end, its ranks, and its --config. */
#include <yonder/bench.h>

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOINED_OPTION "--config="

static int own_rank, job_size = 1;
static bool has_started_mpi;
static const char *config;

/* The last one counts, and words after "--" are not options. */
static void take_config(int *argc, char **argv)
{
    int kept = MIN(*argc, 1), next = kept;
    for (; next < *argc && strcmp(argv[next], "--") != 0; next++) {
        if (strcmp(argv[next], "--config") == 0)
            config = next + 1 < *argc ? argv[++next] : NULL;
        else if (strncmp(argv[next], JOINED_OPTION, strlen(JOINED_OPTION)) == 0)
            config = argv[next] + strlen(JOINED_OPTION);
        else
            argv[kept++] = argv[next];
    }
    while (next < *argc) argv[kept++] = argv[next++];
    if (kept < *argc) argv[kept] = NULL;
    *argc = kept;
}

/* Without opening it, which would use up a pipe. */
static int error_of_reading(const char *path)
{
    struct stat file;
    if (access(path, R_OK) != 0 || stat(path, &file) != 0) return errno;
    return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

static bool check_config(void)
{
    const char *program = program_invocation_short_name;
    if (!config || !*config) {
        fprintf(stderr, "%s: there is no configuration file; add --config FILE\n", program);
        return false;
    }
    int error = error_of_reading(config);
    if (error)
        fprintf(stderr, "%s: cannot read %s, which --config names: %s\n", program, config, strerror(error));
    return !error;
}

bool yonder_bench_init(int *argc, char ***argv)
{
    int is_running;
    MPI_Initialized(&is_running);
    if (!is_running) has_started_mpi = MPI_Init(argc, argv) == MPI_SUCCESS;
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job_size);
    config = NULL;
    if (argc && argv) take_config(argc, *argv);
    return yonder_bench_broadcast_int(yonder_bench_is_root() && check_config(), YONDER_BENCH_ROOT);
}

void yonder_bench_finalize(void)
{
    if (has_started_mpi) MPI_Finalize();
    has_started_mpi = false;
}

int yonder_bench_rank(void)
{
    return own_rank;
}

int yonder_bench_size(void)
{
    return job_size;
}

bool yonder_bench_is_root(void)
{
    return own_rank == YONDER_BENCH_ROOT;
}

const char *yonder_bench_config(void)
{
    return config;
}

yonder_bench_block yonder_bench_block_of(long items, int rank)
{
    if (items < 0 || rank < 0 || rank >= job_size) return (yonder_bench_block){0, 0};
    long each = items / job_size, left_over = items % job_size;
    return (yonder_bench_block){rank * each + MIN(rank, left_over), each + (rank < left_over)};
}
