/* A plain OpenCL program: spreads heat over a plate, with a band of rows on each device of one context.
 * Before each step, a band copies the nearest row of each neighbour into its halo. Events alone order the
 * devices, so the host waits only for the result, which it checks against that of one device.
 *
 *   stencil [STEPS] */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 1024, HEIGHT = 768, CELLS = WIDTH * HEIGHT, DEFAULT_STEPS = 100 };
enum { ROW_BYTES = WIDTH * sizeof(cl_uint), MAX_DEVICES = 256, MAX_NAME = 1024 };

/* Integers give the same result on every device. Beyond the plate's edges it is cold. */
static const char *source =
    "kernel void spread(global uint *next, global const uint *now)\n"
    "{\n"
    "    int x = get_global_id(0), width = get_global_size(0), at = (get_global_id(1) + 1) * width + x;\n"
    "    uint left = x > 0 ? now[at - 1] : 0, right = x < width - 1 ? now[at + 1] : 0;\n"
    "    next[at] = (4 * now[at] + left + right + now[at - width] + now[at + width]) / 8;\n"
    "}\n";

/* One device and its share of the plate. */
struct band {
    size_t first_row, rows;
    cl_command_queue queue;
    cl_mem grids[2];  /* for even and odd steps, each with a halo row above and below */
    cl_event stepped; /* its latest step */
};

static cl_device_id devices[MAX_DEVICES];
static cl_context context;
static cl_kernel kernel;

/* With a cold row above and below. */
static cl_uint initial[CELLS + 2 * WIDTH];

#define CHECK(call) check(call, #call)

static void check(cl_int error, const char *what)
{
    if (error == CL_SUCCESS) return;
    fprintf(stderr, "stencil: OpenCL error %d from %s\n", error, what);
    exit(EXIT_FAILURE);
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Returns the number of devices. */
static size_t open_context(void)
{
    cl_platform_id platform;
    cl_uint count;
    cl_int error;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count));
    if (count > MAX_DEVICES) count = MAX_DEVICES;
    context = clCreateContext(NULL, count, devices, NULL, NULL, &error);
    check(error, "clCreateContext");
    return count;
}

static void build_kernel(void)
{
    cl_int error;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error, "clCreateProgramWithSource");
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    kernel = clCreateKernel(program, "spread", &error);
    check(error, "clCreateKernel");
    CHECK(clReleaseProgram(program));
}

/* Uneven everywhere, so that a stale halo shows in the result. */
static void heat_plate(void)
{
    for (cl_uint i = 0; i < CELLS; i++) initial[WIDTH + i] = (i * i * 2654435761U) >> 4;
}

static struct band new_band(size_t index, size_t count)
{
    struct band band = {.first_row = HEIGHT * index / count};
    cl_int error;
    band.rows = HEIGHT * (index + 1) / count - band.first_row;
    band.queue = clCreateCommandQueue(context, devices[index], 0, &error);
    check(error, "clCreateCommandQueue");
    for (int i = 0; i < 2; i++) {
        band.grids[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, (band.rows + 2) * ROW_BYTES,
                                       initial + band.first_row * WIDTH, &error);
        check(error, "clCreateBuffer");
    }
    /* A neighbour must not be the first to use the grids, or they would start on its device. */
    CHECK(clEnqueueMigrateMemObjects(band.queue, 2, band.grids, 0, 0, NULL, &band.stepped));
    CHECK(clFlush(band.queue));
    return band;
}

/* The wait also shows that the neighbour has read the rows which this band's next step overwrites. */
static void copy_row(const struct band *to, size_t to_row, const struct band *from, size_t from_row, int grid)
{
    CHECK(clEnqueueCopyBuffer(to->queue, from->grids[grid], to->grids[grid], from_row * ROW_BYTES,
                              to_row * ROW_BYTES, ROW_BYTES, 1, &from->stepped, NULL));
}

static void exchange_halos(const struct band *upper, const struct band *lower, int grid)
{
    copy_row(lower, 0, upper, upper->rows, grid);
    copy_row(upper, upper->rows + 1, lower, 1, grid);
}

static void step(struct band *band, int grid)
{
    const size_t items[] = {WIDTH, band->rows};
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &band->grids[!grid]));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &band->grids[grid]));
    CHECK(clReleaseEvent(band->stepped));
    CHECK(clEnqueueNDRangeKernel(band->queue, kernel, 2, NULL, items, NULL, 0, NULL, &band->stepped));
    CHECK(clFlush(band->queue));
}

static void collect(const struct band *band, int grid, cl_uint *plate)
{
    CHECK(clEnqueueReadBuffer(band->queue, band->grids[grid], CL_TRUE, ROW_BYTES, band->rows * ROW_BYTES,
                              plate + band->first_row * WIDTH, 0, NULL, NULL));
}

static void release(const struct band *band)
{
    CHECK(clReleaseEvent(band->stepped));
    for (int i = 0; i < 2; i++) CHECK(clReleaseMemObject(band->grids[i]));
    CHECK(clReleaseCommandQueue(band->queue));
}

/* Uses the first `count` devices. */
static void simulate(size_t count, long steps, cl_uint *plate)
{
    static struct band bands[MAX_DEVICES];
    const double start = milliseconds();
    int grid = 0;
    for (size_t i = 0; i < count; i++) bands[i] = new_band(i, count);
    for (long done = 0; done < steps; done++, grid = !grid) {
        for (size_t i = 1; i < count; i++) exchange_halos(&bands[i - 1], &bands[i], grid);
        for (size_t i = 0; i < count; i++) step(&bands[i], grid);
    }
    for (size_t i = 0; i < count; i++) collect(&bands[i], grid, plate);
    printf("%ld steps of %dx%d on %zu device%s took %.0f ms\n", steps, WIDTH, HEIGHT, count,
           count == 1 ? "" : "s", milliseconds() - start);
    for (size_t i = 0; i < count; i++) release(&bands[i]);
}

static void describe(size_t index)
{
    char name[MAX_NAME];
    CHECK(clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("Band %zu: %s\n", index + 1, name);
}

static int count_wrong_cells(size_t device_count, long steps)
{
    static cl_uint together[CELLS], alone[CELLS];
    int wrong = 0;
    simulate(device_count, steps, together);
    simulate(1, steps, alone);
    for (int i = 0; i < CELLS; i++) wrong += together[i] != alone[i];
    return wrong;
}

int main(int argc, char **argv)
{
    char *rest = "";
    const long steps = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_STEPS;
    if (argc > 2 || steps < 1 || *rest) {
        fputs("usage: stencil [STEPS]\n", stderr);
        return 2;
    }
    const size_t count = open_context();
    for (size_t i = 0; i < count; i++) describe(i);
    build_kernel();
    heat_plate();
    const int wrong = count_wrong_cells(count, steps);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseContext(context));
    if (wrong) {
        fprintf(stderr, "stencil: %d of %d cells differ from one device's\n", wrong, CELLS);
        return EXIT_FAILURE;
    }
    printf("All %d cells match one device's\n", CELLS);
    return EXIT_SUCCESS;
}
