#include <yonder/bench.h>

#include <mpi.h>
#include <string.h>

void yonder_bench_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

union number {
    double real;
    long whole;
};

/* Ranks other than `to` get their own value back. */
static union number reduce(union number value, MPI_Datatype type, MPI_Op op, int to)
{
    union number result = value;
    MPI_Reduce(&value, &result, 1, type, op, to, MPI_COMM_WORLD);
    return yonder_bench_rank() == to ? result : value;
}

double yonder_bench_min_double(double value, int to)
{
    return reduce((union number){.real = value}, MPI_DOUBLE, MPI_MIN, to).real;
}

double yonder_bench_max_double(double value, int to)
{
    return reduce((union number){.real = value}, MPI_DOUBLE, MPI_MAX, to).real;
}

double yonder_bench_sum_double(double value, int to)
{
    return reduce((union number){.real = value}, MPI_DOUBLE, MPI_SUM, to).real;
}

long yonder_bench_min_long(long value, int to)
{
    return reduce((union number){.whole = value}, MPI_LONG, MPI_MIN, to).whole;
}

long yonder_bench_max_long(long value, int to)
{
    return reduce((union number){.whole = value}, MPI_LONG, MPI_MAX, to).whole;
}

long yonder_bench_sum_long(long value, int to)
{
    return reduce((union number){.whole = value}, MPI_LONG, MPI_SUM, to).whole;
}

void yonder_bench_gather_double(double value, double *all, int to)
{
    MPI_Gather(&value, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, to, MPI_COMM_WORLD);
}

void yonder_bench_gather_long(long value, long *all, int to)
{
    MPI_Gather(&value, 1, MPI_LONG, all, 1, MPI_LONG, to, MPI_COMM_WORLD);
}

void yonder_bench_broadcast_ints(int *values, int count, int from)
{
    MPI_Bcast(values, count, MPI_INT, from, MPI_COMM_WORLD);
}

int yonder_bench_broadcast_int(int value, int from)
{
    yonder_bench_broadcast_ints(&value, 1, from);
    return value;
}

void yonder_bench_broadcast_longs(long *values, int count, int from)
{
    MPI_Bcast(values, count, MPI_LONG, from, MPI_COMM_WORLD);
}

long yonder_bench_broadcast_long(long value, int from)
{
    yonder_bench_broadcast_longs(&value, 1, from);
    return value;
}

bool yonder_bench_uuid_is_none(yonder_bench_uuid uuid)
{
    static const yonder_bench_uuid none;
    return memcmp(uuid.bytes, none.bytes, sizeof none.bytes) == 0;
}

yonder_bench_uuid yonder_bench_broadcast_uuid(yonder_bench_uuid uuid, int from)
{
    MPI_Bcast(&uuid, sizeof uuid, MPI_BYTE, from, MPI_COMM_WORLD);
    return uuid;
}

int yonder_bench_allgather_uuid(yonder_bench_uuid uuid, yonder_bench_uuid *all)
{
    MPI_Allgather(&uuid, sizeof uuid, MPI_BYTE, all, sizeof uuid, MPI_BYTE, MPI_COMM_WORLD);
    int count = 0;
    for (int rank = 0; rank < yonder_bench_size(); rank++) count += !yonder_bench_uuid_is_none(all[rank]);
    return count;
}
