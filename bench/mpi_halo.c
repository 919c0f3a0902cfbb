/* Usage: halo PLANES
 *
 * Diffusion by a 27-point stencil, in a periodic column of which each rank has PLANES. A step is the
 * textbook's: post the halos' exchange, compute the interior, wait, and compute the two outer planes. It also
 * times the exchange alone and the computing alone. */
#include "mpi_rig.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 256, AREA = SIDE * SIDE, STEPS = 20, STEPS_ALONE = 8 };
enum { UPWARDS, DOWNWARDS };

typedef double plane[SIDE][SIDE];

static int planes;
static plane *grid, *next; /* 0 and planes + 1 are the halos; each plane has a rim of zeros */

static const double across = M_PI / (SIDE - 1);

static double along(void)
{
    return 2 * M_PI * ceil(planes * ranks / 16.0) / (planes * ranks);
}

/* One standing wave, which keeps its shape and fades by a known factor in each step. */
static void draw_wave(plane out, int z, int step)
{
    double fading = pow(cos(across / 2), 4) * pow(cos(along() / 2), 2), sines[SIDE];
    double height = pow(fading, step) * cos(along() * (rank * planes + z) + 1);
    for (int x = 0; x < SIDE; x++) sines[x] = x % (SIDE - 1) ? sin(across * x) : 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) out[y][x] = height * sines[y] * sines[x];
}

static void check_wave(int step)
{
    static plane exact;
    for (int z = 1; z <= planes; z++) {
        draw_wave(exact, z, step);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                require(fabs(grid[z][y][x] - exact[y][x]) < 1e-10, "the result is wrong");
    }
}

static double around(plane in, int y, int x)
{
    const double *above = &in[y - 1][x], *here = &in[y][x], *below = &in[y + 1][x];
    return above[-1] + above[1] + below[-1] + below[1] + 2 * (above[0] + below[0] + here[-1] + here[1]) +
           4 * here[0];
}

static void diffuse(int first, int last)
{
    for (int z = first; z <= last; z++)
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                next[z][y][x] =
                    (around(grid[z - 1], y, x) + 2 * around(grid[z], y, x) + around(grid[z + 1], y, x)) / 64;
}

/* Sends first. A long message waits for its receiver's answer, which shares a connection with the data that
 * goes the other way. If that data starts first, the two directions take turns. */
static void post_exchange(MPI_Request requests[4])
{
    int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
    MPI_Isend(grid[planes], AREA, MPI_DOUBLE, up, UPWARDS, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(grid[1], AREA, MPI_DOUBLE, down, DOWNWARDS, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(grid[0], AREA, MPI_DOUBLE, down, UPWARDS, MPI_COMM_WORLD, &requests[2]);
    MPI_Irecv(grid[planes + 1], AREA, MPI_DOUBLE, up, DOWNWARDS, MPI_COMM_WORLD, &requests[3]);
}

static void step(void)
{
    MPI_Request requests[4];
    post_exchange(requests);
    diffuse(2, planes - 1);
    MPI_Waitall(4, requests, (MPI_Status[4]){0});
    diffuse(1, 1);
    diffuse(planes, planes);
    plane *old = grid;
    grid = next;
    next = old;
}

static void solve(void)
{
    for (int i = 0; i < STEPS; i++) step();
}

static void only_exchange(void)
{
    MPI_Request requests[4];
    for (int i = 0; i < STEPS_ALONE; i++) {
        post_exchange(requests);
        MPI_Waitall(4, requests, (MPI_Status[4]){0});
    }
}

static void only_compute(void)
{
    for (int i = 0; i < STEPS_ALONE; i++) diffuse(1, planes);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    long wanted = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    require(wanted >= 2 && wanted <= 4096, "usage: halo PLANES, from 2 to 4096");
    planes = (int)wanted;
    grid = allocate((size_t)planes + 2, sizeof *grid);
    next = allocate((size_t)planes + 2, sizeof *next);
    for (int z = 1; z <= planes; z++) draw_wave(grid[z], z, 0);
    step(); /* connects, and touches the memory */
    report("halo-exchange", 1e3 * time_together(only_exchange) / STEPS_ALONE, "ms");
    report("halo-compute", 1e3 * time_together(only_compute) / STEPS_ALONE, "ms");
    double seconds = time_together(solve);
    check_wave(1 + STEPS);
    report("halo", 1e3 * seconds / STEPS, "ms");
    MPI_Finalize();
    return 0;
}
