/* Lets the library start and end MPI, and prints what it has made of the arguments. With `host`, it prints
 * the host's name and address, without MPI. */
#include "scenario.h"

#include <stdio.h>
#include <string.h>
#include <yonder/bench.h>

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "host") == 0)
        return printf("%s %s\n", yonder_bench_host_name(), yonder_bench_host_address()) < 0;
    bool has_config = yonder_bench_init(&argc, &argv);
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOLBF, sizeof buffer); /* MPICH turns buffering off, and ranks would mix lines */
    CHECK(!argv[argc]);
    if (has_config && yonder_bench_is_root()) {
        printf("config %s, left", yonder_bench_config());
        for (int i = 1; i < argc; i++) printf(" %s", argv[i]);
        printf("\n");
    }
    printf("rank %d %s\n", yonder_bench_rank(), has_config ? "goes on" : "stops");
    yonder_bench_finalize();
    int has_ended;
    MPI_Finalized(&has_ended);
    return !has_ended;
}
