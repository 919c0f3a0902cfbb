/* What an MPI benchmark needs around its measurement. Link with -lyonder-bench, from the folder for your MPI.
 *
 * Functions for the host and for time always work. The others work on MPI_COMM_WORLD, between
 * yonder_bench_init and yonder_bench_finalize. Every rank must make a collective call, with the same `from`,
 * `to` and `count`. */
#ifndef YONDER_BENCH_H
#define YONDER_BENCH_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The job */

#define YONDER_BENCH_ROOT 0

/* Collective. Starts MPI unless the program has, and takes `--config FILE` or `--config=FILE` out of the
 * arguments. If the root lacks the option or cannot read the file, it says so on standard error, and every
 * rank gets false. Call yonder_bench_finalize either way. */
bool yonder_bench_init(int *argc, char ***argv);
/* Collective. Ends MPI if yonder_bench_init started it. */
void yonder_bench_finalize(void);

int yonder_bench_rank(void);
int yonder_bench_size(void);
bool yonder_bench_is_root(void);
/* The FILE of --config. Only the root is known to be able to read it. */
const char *yonder_bench_config(void);

/* The host */

/* "localhost" if the host has no name. */
const char *yonder_bench_host_name(void);
/* An IPv4 address for other hosts to use: that of the name, else of an interface, else "127.0.0.1". */
const char *yonder_bench_host_address(void);

/* Time */

/* Monotonic, and not comparable between hosts. */
int64_t yonder_bench_clock_us(void);

/* The members are private. A timer of all zeros is frozen at 0. */
typedef struct yonder_bench_timer {
    int64_t counted_ns, resumed_ns;
    bool is_running;
} yonder_bench_timer;

/* Counts from 0. */
void yonder_bench_timer_start(yonder_bench_timer *timer);
/* A frozen timer keeps its reading, and goes on from there when it is resumed. */
void yonder_bench_timer_freeze(yonder_bench_timer *timer);
void yonder_bench_timer_resume(yonder_bench_timer *timer);
double yonder_bench_timer_s(const yonder_bench_timer *timer);
double yonder_bench_timer_ms(const yonder_bench_timer *timer);
double yonder_bench_timer_us(const yonder_bench_timer *timer);

/* Sharing out work */

typedef struct yonder_bench_block {
    long first, count;
} yonder_bench_block;

/* The share that `rank` has of the items 0 to `items` - 1. The first `items` % size ranks have one more than
 * the rest. A rank outside the job has none. */
yonder_bench_block yonder_bench_block_of(long items, int rank);

/* Collective calls */

void yonder_bench_barrier(void);

/* These give the result on the rank `to`. The others get their own value back. */
double yonder_bench_min_double(double value, int to);
double yonder_bench_max_double(double value, int to);
double yonder_bench_sum_double(double value, int to);
long yonder_bench_min_long(long value, int to);
long yonder_bench_max_long(long value, int to);
long yonder_bench_sum_long(long value, int to);

/* On the rank `to`, `all` gets each rank's value. Elsewhere it is left alone, and may be NULL. */
void yonder_bench_gather_double(double value, double *all, int to);
void yonder_bench_gather_long(long value, long *all, int to);

/* Every rank gets what the rank `from` has. */
int yonder_bench_broadcast_int(int value, int from);
long yonder_bench_broadcast_long(long value, int from);
void yonder_bench_broadcast_ints(int *values, int count, int from);
void yonder_bench_broadcast_longs(long *values, int count, int from);

/* UUIDs */

/* `bytes` is libuuid's uuid_t. All zeros means none. */
typedef struct yonder_bench_uuid {
    unsigned char bytes[16];
} yonder_bench_uuid;

bool yonder_bench_uuid_is_none(yonder_bench_uuid uuid);
/* Collective. */
yonder_bench_uuid yonder_bench_broadcast_uuid(yonder_bench_uuid uuid, int from);
/* Collective. On every rank, `all` gets each rank's UUID or none. Returns how many ranks have one. */
int yonder_bench_allgather_uuid(yonder_bench_uuid uuid, yonder_bench_uuid *all);

#ifdef __cplusplus
}
#endif

#endif
