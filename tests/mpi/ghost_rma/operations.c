/* Every operation, and where its data lands. */
#include "windows.h"

#include <string.h>

static void use_blocking_forms(MPI_Win win, int target)
{
    long pair[] = {3, 4}, old[2], nine = 9, six = 6;
    MPI_Put(pair, 2, MPI_LONG, target, 0, 2, MPI_LONG, win);
    MPI_Win_flush(target, win);
    MPI_Accumulate(pair, 2, MPI_LONG, target, 0, 2, MPI_LONG, MPI_SUM, win);
    MPI_Get_accumulate(pair, 1, MPI_LONG, old, 1, MPI_LONG, target, 1, 1, MPI_LONG, MPI_SUM, win);
    MPI_Win_flush_local(target, win);
    CHECK_EQUAL(old[0], 8);
    MPI_Win_flush(target, win);
    MPI_Compare_and_swap(&nine, &six, &old[0], MPI_LONG, target, 0, win);
    MPI_Fetch_and_op(&six, &old[1], MPI_LONG, target, 1, MPI_SUM, win);
    MPI_Win_flush_all(win);
    CHECK(old[0] == 6 && old[1] == 11);
    MPI_Get(old, 2, MPI_LONG, target, 0, 2, MPI_LONG, win);
    MPI_Win_flush_local_all(win);
    CHECK(old[0] == 9 && old[1] == 17);
}

static void use_requests(MPI_Win win, int target)
{
    long five = 5, old;
    MPI_Request requests[2];
    MPI_Rput(&five, 1, MPI_LONG, target, 2, 1, MPI_LONG, win, &requests[0]);
    MPI_Raccumulate(&five, 1, MPI_LONG, target, 3, 1, MPI_LONG, MPI_SUM, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush(target, win);
    MPI_Rget_accumulate(&five, 1, MPI_LONG, &old, 1, MPI_LONG, target, 3, 1, MPI_LONG, MPI_SUM, win,
                        requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK_EQUAL(old, 5);
    MPI_Rget(&old, 1, MPI_LONG, target, 1, 1, MPI_LONG, win, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK_EQUAL(old, 17);
}

/* Every target is outside MPI throughout, so only ghosts can have served. */
SCENARIO(absent_targets)
{
    struct cells cells = cells_default();
    CHECK(is_served(cells.win));
    if (rank == 0) {
        for (int other = 1; other < size; other++) stay_outside();
        for (int target = 0; target < size; target++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, cells.win);
            use_blocking_forms(cells.win, target);
            use_requests(cells.win, target);
            MPI_Win_unlock(target, cells.win);
        }
        for (int other = 1; other < size; other++) release(other);
    } else {
        release(0);
        stay_outside();
    }
    const long expected[CELLS] = {9, 17, 5, 10};
    CHECK(memcmp(cells.own, expected, sizeof expected) == 0);
    MPI_Win_free(&cells.win);
}

SCENARIO(large_counts)
{
#if MPI_VERSION >= 4
    long *own, two = 2, old[4];
    MPI_Win win;
    MPI_Request requests[4];
    int target = next_rank();
    MPI_Win_allocate_c(CELLS * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    CHECK(is_served(win));
    memset(own, 0, CELLS * sizeof *own);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, win);
    MPI_Put_c(&two, 1, MPI_LONG, target, 0, 1, MPI_LONG, win);
    MPI_Rput_c(&two, 1, MPI_LONG, target, 1, 1, MPI_LONG, win, &requests[0]);
    MPI_Accumulate_c(&two, 1, MPI_LONG, target, 2, 1, MPI_LONG, MPI_SUM, win);
    MPI_Raccumulate_c(&two, 1, MPI_LONG, target, 2, 1, MPI_LONG, MPI_SUM, win, &requests[1]);
    MPI_Get_accumulate_c(&two, 1, MPI_LONG, &old[0], 1, MPI_LONG, target, 2, 1, MPI_LONG, MPI_SUM, win);
    MPI_Rget_accumulate_c(&two, 1, MPI_LONG, &old[1], 1, MPI_LONG, target, 2, 1, MPI_LONG, MPI_SUM, win,
                          &requests[2]);
    MPI_Win_flush(target, win);
    MPI_Get_c(&old[2], 1, MPI_LONG, target, 0, 1, MPI_LONG, win);
    MPI_Rget_c(&old[3], 1, MPI_LONG, target, 1, 1, MPI_LONG, win, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Win_unlock_all(win);
    CHECK(old[0] == 4 && old[1] == 6 && old[2] == 2 && old[3] == 2);
    MPI_Win_free(&win);
#endif
}

/* Ranks differ in size and unit, and the first has no memory at all. */
SCENARIO(addressing)
{
    enum { UNITS = 1500 };
    unsigned char *own, mark = (unsigned char)(rank + 1);
    MPI_Win win;
    int bytes = rank * UNITS, target = next_rank();
    MPI_Win_allocate(bytes, rank ? rank : 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    for (int i = 0; i < bytes; i++) own[i] = 0;
    MPI_Win_fence(0, win);
    MPI_Put(&mark, target ? 1 : 0, MPI_BYTE, target, UNITS - 1, target ? 1 : 0, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < bytes; i++) CHECK_EQUAL(own[i], i == rank * (UNITS - 1) ? rank : 0);
    MPI_Win_free(&win);
}

/* Every other block of the target's memory. */
static void move_blocks(int block)
{
    enum { COUNT = 10000 }; /* beyond every eager limit */
    static long data[COUNT], back[COUNT];
    struct cells cells = cells_make(MPI_COMM_WORLD, 2 * COUNT, NULL, NULL);
    MPI_Datatype strided;
    MPI_Type_vector(COUNT / block, block, 2 * block, MPI_LONG, &strided);
    MPI_Type_commit(&strided);
    for (int i = 0; i < COUNT; i++) data[i] = i + rank;
    MPI_Win_fence(0, cells.win);
    MPI_Put(data, COUNT, MPI_LONG, next_rank(), block, 1, strided, cells.win);
    MPI_Win_fence(0, cells.win);
    MPI_Accumulate(data, COUNT, MPI_LONG, next_rank(), block, 1, strided, MPI_SUM, cells.win);
    MPI_Win_fence(0, cells.win);
    MPI_Get(back, COUNT, MPI_LONG, next_rank(), block, 1, strided, cells.win);
    MPI_Type_free(&strided);
    MPI_Win_fence(0, cells.win);
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(back[i], 2 * data[i]);
    for (int i = 0; i < 2 * COUNT; i++) {
        int origin_index = i / (2 * block) * block + i % block;
        CHECK_EQUAL(cells.own[i], i / block % 2 ? 2 * (origin_index + previous_rank()) : 0);
    }
    MPI_Win_free(&cells.win);
}

SCENARIO(derived_types)
{
    move_blocks(500);
}

/* Open MPI's osc rdma may take an exchange for each piece, inside one call: minutes, if the ghost naps. */
SCENARIO(many_pieces)
{
    move_blocks(4);
}

/* A local flush must not wait for a long transfer to another ghost that has yet to be announced there. */
SCENARIO(local_flush_beside_long_transfers)
{
    enum { COUNT = 50000 };
    static long data[COUNT];
    struct cells cells = cells_make(MPI_COMM_WORLD, COUNT, NULL, NULL);
    for (int i = 0; i < COUNT; i++) data[i] = 1;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, cells.win);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(data, COUNT, MPI_LONG, target, 0, COUNT, MPI_LONG, MPI_SUM, cells.win);
    MPI_Win_flush_local_all(cells.win);
    MPI_Win_unlock_all(cells.win);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(cell_read(cells, COUNT - 1), size);
    MPI_Win_free(&cells.win);
}

SCENARIO(no_target)
{
    struct cells cells = cells_default();
    long value = 7;
    MPI_Request requests[2];
    MPI_Win_lock_all(0, cells.win);
    MPI_Put(&value, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, cells.win);
    MPI_Rget(&value, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, cells.win, &requests[0]);
    MPI_Rget(&value, 0, MPI_LONG, next_rank(), CELLS, 0, MPI_LONG, cells.win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_unlock_all(cells.win);
    CHECK_EQUAL(value, 7);
    MPI_Win_free(&cells.win);
}

/* The target draws from its own counter too. */
SCENARIO(atomicity)
{
    enum { DRAWS = 50 };
    struct cells cells = cells_default();
    long one = 1, tickets[DRAWS], sum = 0, all = (long)DRAWS * size;
    MPI_Win_lock_all(0, cells.win);
    for (int i = 0; i < DRAWS; i++) MPI_Fetch_and_op(&one, &tickets[i], MPI_LONG, 1, 0, MPI_SUM, cells.win);
    MPI_Win_unlock_all(cells.win);
    for (int i = 0; i < DRAWS; i++) sum += tickets[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, all * (all - 1) / 2);
    CHECK_EQUAL(cell_read(cells, 0), rank == 1 ? all : 0);
    MPI_Win_free(&cells.win);
}

SCENARIO(order)
{
    enum { STEPS = 50 };
    struct cells cells = cells_default();
    long values[STEPS], old[STEPS];
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank(), 0, cells.win);
    for (int i = 0; i < STEPS; i++) {
        values[i] = i + 1;
        MPI_Fetch_and_op(&values[i], &old[i], MPI_LONG, next_rank(), 0, MPI_REPLACE, cells.win);
    }
    MPI_Win_unlock(next_rank(), cells.win);
    for (int i = 0; i < STEPS; i++) CHECK_EQUAL(old[i], i);
    MPI_Win_free(&cells.win);
}

/* The groups share their ghosts, list their ranks backwards, and make different numbers of windows. */
SCENARIO(disjoint_groups)
{
    MPI_Comm half;
    int own, members;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_rank(half, &own);
    MPI_Comm_size(half, &members);
    for (int round = 1; round < 4 + rank % 2; round++) {
        struct cells cells = cells_make(half, CELLS, NULL, NULL);
        CHECK_EQUAL(is_served(cells.win), members > 1);
        cell_put(cells.win, (own + 1) % members, round, own + 1);
        MPI_Barrier(half);
        CHECK_EQUAL(cell_add(cells.win, own, round, 0), (own + members - 1) % members + 1);
        MPI_Win_free(&cells.win);
    }
    MPI_Comm_free(&half);
}

static void *attribute(MPI_Win win, int key)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

SCENARIO(attributes)
{
    struct cells cells = cells_default();
    MPI_Group group, world;
    int comparison;
    CHECK_EQUAL(*(int *)attribute(cells.win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
    CHECK(attribute(cells.win, MPI_WIN_BASE) == cells.own);
    CHECK_EQUAL(*(MPI_Aint *)attribute(cells.win, MPI_WIN_SIZE), CELLS * sizeof(long));
    CHECK_EQUAL(*(int *)attribute(cells.win, MPI_WIN_DISP_UNIT), sizeof(long));
    MPI_Win_get_group(cells.win, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &comparison);
    CHECK_EQUAL(comparison, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    MPI_Win_free(&cells.win);
    CHECK(cells.win == MPI_WIN_NULL);
}

/* More than Open MPI's osc rdma can attach. Those beyond become ordinary. */
SCENARIO(many_windows)
{
    enum { WINDOWS = 70 };
    struct cells all[WINDOWS];
    for (int i = 0; i < WINDOWS; i++) all[i] = cells_default();
    for (int i = 0; i < WINDOWS; i++) cell_put(all[i].win, next_rank(), 0, i);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < WINDOWS; i++) CHECK_EQUAL(cell_read(all[i], 0), i);
    for (int i = 0; i < WINDOWS; i++) MPI_Win_free(&all[i].win);
    all[0] = cells_default();
    CHECK(is_served(all[0].win));
    MPI_Win_free(&all[0].win);
}

/* From rank 0 to rank 1: one put of 400 bytes, 50 of 8, and 9 accumulates. */
SCENARIO(uneven_load)
{
    static const long data[50] = {1};
    struct cells cells = cells_make(MPI_COMM_WORLD, 101, NULL, NULL);
    MPI_Win_fence(0, cells.win);
    if (rank == 0) {
        MPI_Put(data, 50, MPI_LONG, 1, 0, 50, MPI_LONG, cells.win);
        for (int i = 50; i < 100; i++) MPI_Put(data, 1, MPI_LONG, 1, i, 1, MPI_LONG, cells.win);
        for (int i = 0; i < 9; i++)
            MPI_Accumulate(data, 1, MPI_LONG, 1, 100, 1, MPI_LONG, MPI_SUM, cells.win);
    }
    MPI_Win_fence(0, cells.win);
    for (int i = 0; rank == 1 && i <= 100; i++) CHECK_EQUAL(cells.own[i], i == 100 ? 9 : i == 0 || i >= 50);
    MPI_Win_free(&cells.win);
}
