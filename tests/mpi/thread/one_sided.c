/* Rank 0 works on the window of the last rank, which stays outside MPI. */
#include "outside.h"

#include <stdlib.h>

/* The window's layout, in ints. It starts as 0, 1, 2 and so on. */
enum { BLOCK = 1 << 15, PUT = 0, GET = BLOCK, SUM = 2 * BLOCK, STRIDED = 3 * BLOCK, COUNTER = 5 * BLOCK };
enum { SWAP = COUNTER + 4, INTS = 6 * BLOCK };

struct window {
    MPI_Win win;
    int *memory, target;
    MPI_Aint start; /* at the target */
};

struct results {
    int *ones, *got, *before_sum, fetched, swapped;
};

static MPI_Aint at(const struct window *window, int index)
{
    return window->start + index * (MPI_Aint)sizeof(int);
}

static struct window open_window(int flavor)
{
    const MPI_Aint bytes = INTS * sizeof(int);
    struct window window = {.target = size - 1};
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
    } else if (flavor == MPI_WIN_FLAVOR_SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        window.memory = series(INTS, 0, 0);
        MPI_Win_create(window.memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    } else {
        window.memory = series(INTS, 0, 0);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.memory, bytes);
        MPI_Get_address(window.memory, &window.start);
        MPI_Bcast(&window.start, 1, MPI_AINT, window.target, MPI_COMM_WORLD);
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window.win);
    for (int i = 0; i < INTS; i++) window.memory[i] = i;
    MPI_Win_unlock(rank, window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void close_window(struct window *window, int flavor)
{
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) MPI_Win_detach(window->win, window->memory);
    MPI_Win_free(&window->win);
    if (flavor == MPI_WIN_FLAVOR_CREATE || flavor == MPI_WIN_FLAVOR_DYNAMIC) free(window->memory);
}

static void operate(const struct window *window, struct results *results)
{
    static const int expected = SWAP;
    const int target = window->target, *ones = results->ones;
    MPI_Win win = window->win;
    MPI_Datatype every_other;
    MPI_Type_vector(64, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Put(ones, BLOCK, MPI_INT, target, at(window, PUT), BLOCK, MPI_INT, win);
    MPI_Get(results->got, BLOCK, MPI_INT, target, at(window, GET), BLOCK, MPI_INT, win);
    MPI_Get_accumulate(ones, BLOCK, MPI_INT, results->before_sum, BLOCK, MPI_INT, target, at(window, SUM),
                       BLOCK, MPI_INT, MPI_SUM, win);
    MPI_Accumulate(ones, 64, MPI_INT, target, at(window, STRIDED), 1, every_other, MPI_SUM, win);
    MPI_Fetch_and_op(ones, &results->fetched, MPI_INT, target, at(window, COUNTER), MPI_SUM, win);
    MPI_Compare_and_swap(ones, &expected, &results->swapped, MPI_INT, target, at(window, SWAP), win);
    MPI_Type_free(&every_other);
}

static void check_origin(const struct results *results)
{
    for (int i = 0; i < BLOCK; i++) {
        CHECK_EQUAL(results->got[i], GET + i);
        CHECK_EQUAL(results->before_sum[i], SUM + i);
    }
    CHECK_EQUAL(results->fetched, COUNTER);
    CHECK_EQUAL(results->swapped, SWAP);
}

static void check_target(const struct window *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win);
    for (int i = 0; i < INTS; i++) {
        bool is_strided = i >= STRIDED && i < STRIDED + 128 && i % 2 == 0;
        bool has_grown = (i >= SUM && i < SUM + BLOCK) || is_strided || i == COUNTER;
        CHECK_EQUAL(window->memory[i], i < PUT + BLOCK || i == SWAP ? 1 : i + has_grown);
    }
    MPI_Win_unlock(rank, window->win);
}

static void leave_mpi_to_origin(void)
{
    release(0);
    stay_outside();
}

static void in_lock(const struct window *window, struct results *results)
{
    if (rank == window->target) leave_mpi_to_origin();
    if (rank != 0) return;
    stay_outside();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->target, 0, window->win);
    operate(window, results);
    MPI_Win_unlock(window->target, window->win);
    release(window->target);
}

static void in_lock_all(const struct window *window, struct results *results)
{
    MPI_Request request;
    int counter = 0;
    if (rank == window->target) leave_mpi_to_origin();
    if (rank != 0) return;
    stay_outside();
    MPI_Win_lock_all(0, window->win);
    operate(window, results);
    MPI_Win_flush_all(window->win);
    MPI_Rget(&counter, 1, MPI_INT, window->target, at(window, COUNTER), 1, MPI_INT, window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(counter, COUNTER + 1);
    MPI_Win_unlock_all(window->win);
    release(window->target);
}

static void in_post_and_start(const struct window *window, struct results *results)
{
    MPI_Group world, other;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int){rank == 0 ? window->target : 0}, &other);
    if (rank == window->target) {
        MPI_Win_post(other, 0, window->win);
        leave_mpi_to_origin();
        MPI_Win_wait(window->win);
    } else if (rank == 0) {
        stay_outside();
        MPI_Win_start(other, 0, window->win);
        operate(window, results);
        MPI_Win_complete(window->win);
        release(window->target);
    }
    MPI_Group_free(&other);
    MPI_Group_free(&world);
}

/* An MPI may keep operations back until the closing fence, so the target waits only for their start. */
static void in_fence(const struct window *window, struct results *results)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    if (rank == 0) operate(window, results);
    meet_outside();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
}

static void try_every_epoch(int flavor)
{
    void (*const epochs[])(const struct window *, struct results *) = {in_lock, in_lock_all,
                                                                       in_post_and_start, in_fence};
    for (size_t i = 0; i < sizeof epochs / sizeof *epochs; i++) {
        struct window window = open_window(flavor);
        struct results results = {series(BLOCK, 1, 0), series(BLOCK, 0, 0), series(BLOCK, 0, 0), 0, 0};
        epochs[i](&window, &results);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) check_origin(&results);
        if (rank == window.target) check_target(&window);
        close_window(&window, flavor);
        free(results.ones);
        free(results.got);
        free(results.before_sum);
    }
}

SCENARIO(created_window)
{
    try_every_epoch(MPI_WIN_FLAVOR_CREATE);
}

SCENARIO(allocated_window)
{
    try_every_epoch(MPI_WIN_FLAVOR_ALLOCATE);
}

SCENARIO(dynamic_window)
{
    try_every_epoch(MPI_WIN_FLAVOR_DYNAMIC);
}

SCENARIO(shared_window)
{
    try_every_epoch(MPI_WIN_FLAVOR_SHARED);
}
