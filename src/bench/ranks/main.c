/* What `mpiexec yonder bench --config FILE` becomes. */
#include "bench/ranks/run.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <uuid/uuid.h>

enum { EXIT_USAGE = 2 };

struct options {
    const char *json, *html;
    bool is_quick;
};

static const struct {
    void (*measure)(struct run *run);
    size_t (*steps)(const struct plan *plan);
} parts[PARTS] = {
    [PART_TRANSPORTS] = {measure_transports, transports_steps},
    [PART_OVERLAP] = {measure_overlap, overlap_steps},
    [PART_CLIENTS] = {measure_clients, clients_steps},
};

static int complain(int status, struct problem *problem)
{
    log_make_printable(problem->text);
    if (yonder_bench_is_root()) fprintf(stderr, "yonder: %s\n", problem->text);
    return status;
}

static bool parse_options(int argc, char **argv, struct options *chosen, struct problem *problem)
{
    static const struct option options[] = {{"json", required_argument, NULL, 'j'},
                                            {"html", required_argument, NULL, 'h'},
                                            {"quick", no_argument, NULL, 'q'},
                                            {"mpi", required_argument, NULL, 'm'},
                                            {0}};
    for (int option, at = optind; (option = getopt_long(argc, argv, "+:", options, NULL)) != -1;
         at = optind) {
        if (option == 'j') chosen->json = optarg;
        if (option == 'h') chosen->html = optarg;
        if (option == 'q') chosen->is_quick = true;
        if (option == ':') return FAIL(problem, "%s needs a value", argv[at]);
        if (option == '?')
            return FAIL(problem, "%s does not go with --config; see 'yonder bench --help'", argv[at]);
    }
    return optind == argc || FAIL(problem, "unexpected '%s'; see 'yonder bench --help'", argv[optind]);
}

static bool open_results(struct run *run, const struct options *options, struct problem *problem)
{
    run->results = results_open(options->json, options->html, problem);
    if (!run->results) return false;
    uuid_generate_random(run->id.bytes);
    results_set_id(run->results, run->id.bytes);
    for (int rank = 0; rank < yonder_bench_size(); rank++) results_add_host(run->results, team_host_of(rank));
    return true;
}

static void measure_parts(struct run *run)
{
    const struct plan *plan = &run->plan;
    if (!plan->pair_count && plan->parts & ~(1U << PART_CLIENTS))
        run_skip(run, "transports and overlap", team_host_of(YONDER_BENCH_ROOT),
                 &(struct problem){"these need two ranks; add -n 2 to mpiexec"});
    for (enum part part = 0; part < PARTS; part++)
        if (plan->parts & 1U << part) run->steps += parts[part].steps(plan);
    for (enum part part = 0; part < PARTS; part++)
        if (plan->parts & 1U << part) parts[part].measure(run);
}

/* Under another MPI's launcher, each process would take itself for the whole job. */
static bool knows_its_launcher(struct problem *problem)
{
    const char *launched = getenv("OMPI_COMM_WORLD_SIZE");
    if (!launched) launched = getenv("PMI_SIZE");
    return yonder_bench_size() > 1 || !launched || strtol(launched, NULL, 10) <= 1 ||
           FAIL(problem,
                "this launcher is not of the MPI that Yonder was built with; use that MPI's mpiexec, or "
                "build Yonder with this one");
}

static int carry_out(struct run *run, int argc, char **argv)
{
    struct problem problem = {0};
    struct options options = {0};
    bool is_root = yonder_bench_is_root();
    if (!knows_its_launcher(&problem)) return complain(EXIT_FAILURE, &problem);
    if (!team_agree(MPI_COMM_WORLD, parse_options(argc, argv, &options, &problem), &problem) ||
        !plan_load(&run->plan, yonder_bench_config(), &problem))
        return complain(EXIT_USAGE, &problem);
    if (!team_agree(MPI_COMM_WORLD, !is_root || open_results(run, &options, &problem), &problem))
        return complain(EXIT_FAILURE, &problem);
    run->id = yonder_bench_broadcast_uuid(run->id, YONDER_BENCH_ROOT);
    if (yonder_bench_broadcast_int(options.is_quick, YONDER_BENCH_ROOT)) plan_shorten(&run->plan);
    measure_parts(run);
    if (!team_agree(MPI_COMM_WORLD, !is_root || results_report(run->results, &problem), &problem))
        return complain(EXIT_FAILURE, &problem);
    return run->has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static char name[] = "yonder";
    program_invocation_short_name = name; /* for the library's messages */
    unsetenv("CSP_NG"); /* ghosts would take ranks, and cannot be switched off for a while */
    setenv("YONDER_MPI_PCONTROL", "1", 1);
    int status = EXIT_USAGE;
    if (yonder_bench_init(&argc, &argv)) {
        struct run run = {0};
        MPI_Pcontrol(0); /* the progress thread runs only where it is being measured */
        team_start();
        status = carry_out(&run, argc, argv);
        results_free(run.results);
        plan_free(&run.plan);
        team_stop();
    }
    yonder_bench_finalize();
    return status;
}
