/* <yonder/bench.h> on three ranks, in a program that has started MPI itself. */
#include "scenario.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <yonder/bench.h>

enum { RANKS = 3 };
#define BEYOND_INT (1L << 40)

SCENARIO(start)
{
    char *words[] = {"program", "--config", "/dev/null", NULL}, **argv = words;
    CHECK(yonder_bench_init(&(int){3}, &argv));
    CHECK_EQUAL(yonder_bench_rank(), rank);
    CHECK_EQUAL(yonder_bench_size(), RANKS);
    CHECK_EQUAL(yonder_bench_is_root(), rank == 0);
    CHECK(strcmp(yonder_bench_config(), "/dev/null") == 0);
}

SCENARIO(timers)
{
    yonder_bench_timer timer = {0};
    CHECK(yonder_bench_timer_us(&timer) == 0);
    int64_t before = yonder_bench_clock_us();
    yonder_bench_timer_start(&timer);
    usleep(2000);
    yonder_bench_timer_resume(&timer); /* changes nothing while it runs */
    yonder_bench_timer_freeze(&timer);
    double us = yonder_bench_timer_us(&timer);
    CHECK(us >= 2000 && us <= (double)(yonder_bench_clock_us() - before + 1));
    CHECK_EQUAL(yonder_bench_timer_ms(&timer) * 1e6 + 0.5, us * 1e3 + 0.5);
    CHECK_EQUAL(yonder_bench_timer_s(&timer) * 1e9 + 0.5, us * 1e3 + 0.5);

    usleep(2000);
    yonder_bench_timer_freeze(&timer);
    CHECK(yonder_bench_timer_us(&timer) == us);
    before = yonder_bench_clock_us();
    yonder_bench_timer_resume(&timer);
    usleep(1000);
    double more = yonder_bench_timer_us(&timer) - us;
    CHECK(more >= 1000 && more <= (double)(yonder_bench_clock_us() - before + 1));

    before = yonder_bench_clock_us();
    yonder_bench_timer_start(&timer);
    us = yonder_bench_timer_us(&timer);
    CHECK(us <= (double)(yonder_bench_clock_us() - before + 1));
}

SCENARIO(blocks)
{
    const long totals[] = {0, 1, 2, 3, 10, 11, LONG_MAX};
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++) {
        long next = 0;
        for (int each = 0; each < RANKS; each++) {
            yonder_bench_block block = yonder_bench_block_of(totals[i], each);
            CHECK_EQUAL(block.first, next);
            CHECK(block.count == totals[i] / RANKS || block.count == totals[i] / RANKS + 1);
            next += block.count;
        }
        CHECK_EQUAL(next, totals[i]);
    }
    CHECK_EQUAL(yonder_bench_block_of(10, 0).count, 4);
    CHECK_EQUAL(yonder_bench_block_of(10, RANKS).count, 0);
    CHECK_EQUAL(yonder_bench_block_of(10, -1).count, 0);
    CHECK_EQUAL(yonder_bench_block_of(-10, 0).count, 0);
}

SCENARIO(barrier)
{
    if (rank == 1) {
        usleep(20000);
        FILE *mark = fopen("arrived", "w");
        CHECK(mark && fclose(mark) == 0);
    }
    yonder_bench_barrier();
    CHECK(access("arrived", F_OK) == 0);
}

SCENARIO(reductions)
{
    const double real = (double[]){0.5, -2.25, 8}[rank];
    const long whole = (long[]){BEYOND_INT, 7, -BEYOND_INT + 1}[rank];
    for (int to = 0; to < RANKS; to++) {
        CHECK(yonder_bench_min_double(real, to) == (rank == to ? -2.25 : real));
        CHECK(yonder_bench_max_double(real, to) == (rank == to ? 8 : real));
        CHECK(yonder_bench_sum_double(real, to) == (rank == to ? 6.25 : real));
        CHECK_EQUAL(yonder_bench_min_long(whole, to), rank == to ? -BEYOND_INT + 1 : whole);
        CHECK_EQUAL(yonder_bench_max_long(whole, to), rank == to ? BEYOND_INT : whole);
        CHECK_EQUAL(yonder_bench_sum_long(whole, to), rank == to ? 8 : whole);
    }
}

SCENARIO(gathers)
{
    double reals[RANKS] = {0};
    long wholes[RANKS] = {0};
    yonder_bench_gather_double(rank + 0.5, reals, 1);
    yonder_bench_gather_long(BEYOND_INT + rank, rank == 2 ? wholes : NULL, 2);
    for (int i = 0; i < RANKS; i++) {
        CHECK(reals[i] == (rank == 1 ? i + 0.5 : 0));
        CHECK_EQUAL(wholes[i], rank == 2 ? BEYOND_INT + i : 0);
    }
}

SCENARIO(broadcasts)
{
    CHECK_EQUAL(yonder_bench_broadcast_int(10 + rank, 1), 11);
    CHECK_EQUAL(yonder_bench_broadcast_long(BEYOND_INT * rank, 2), 2 * BEYOND_INT);
    int ints[] = {rank, -rank, rank};
    long longs[] = {rank, BEYOND_INT * rank, rank};
    yonder_bench_broadcast_ints(ints, 2, 2);
    yonder_bench_broadcast_longs(longs, 2, 1);
    yonder_bench_broadcast_ints(NULL, 0, 0);
    CHECK(ints[0] == 2 && ints[1] == -2 && ints[2] == rank);
    CHECK(longs[0] == 1 && longs[1] == BEYOND_INT && longs[2] == rank);
}

SCENARIO(uuids)
{
    const yonder_bench_uuid of_rank[RANKS] = {{{[0] = 1}}, {{0}}, {{[15] = 3}}};
    for (int from = 0; from < RANKS; from++) {
        yonder_bench_uuid uuid = yonder_bench_broadcast_uuid(of_rank[rank], from);
        CHECK(memcmp(&uuid, &of_rank[from], sizeof uuid) == 0);
        CHECK_EQUAL(yonder_bench_uuid_is_none(uuid), from == 1);
    }
    yonder_bench_uuid all[RANKS];
    memset(all, 0xff, sizeof all);
    CHECK_EQUAL(yonder_bench_allgather_uuid(of_rank[rank], all), 2);
    CHECK(memcmp(all, of_rank, sizeof all) == 0);
}

SCENARIO(leaves_mpi_to_the_program)
{
    int has_ended;
    yonder_bench_finalize();
    MPI_Finalized(&has_ended);
    CHECK(!has_ended);
}
