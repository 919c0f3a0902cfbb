/* Whom a lock excludes, and when it is taken. */
#include "windows.h"

#include <unistd.h>

/* Not atomic, so only the lock keeps increments from being lost. */
SCENARIO(mutual_exclusion)
{
    enum { ROUNDS = 15 };
    struct cells cells = cells_default();
    for (int i = 0; i < ROUNDS; i++) {
        long value;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells.win);
        MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, cells.win);
        MPI_Win_flush(0, cells.win);
        value++;
        MPI_Put(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, cells.win);
        MPI_Win_unlock(0, cells.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(cell_read(cells, 0), rank == 0 ? ROUNDS * size : 0);
    MPI_Win_free(&cells.win);
}

/* All hold their locks at once, though they share ghosts and have no memory to tell them apart. */
SCENARIO(independent_locks)
{
    struct cells first = cells_make(MPI_COMM_WORLD, 0, NULL, NULL), second = cells_default();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, first.win);
    for (int target = 0; rank == 0 && target < size; target++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, second.win);
        MPI_Win_flush(target, second.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int target = 0; rank == 0 && target < size; target++) MPI_Win_unlock(target, second.win);
    MPI_Win_unlock(rank, first.win);
    MPI_Win_free(&first.win);
    MPI_Win_free(&second.win);
}

SCENARIO(own_lock_is_held_at_once)
{
    struct cells cells = cells_default();
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells.win);
        hold_against(1);
        cells.own[0] = 5;
        MPI_Win_unlock(0, cells.win);
    } else if (rank == 1) {
        stay_outside();
        CHECK_EQUAL(cell_add(cells.win, 0, 0, 1), 5);
        check_holder_has_finished();
    }
    MPI_Win_free(&cells.win);
}

SCENARIO(lock_all_excludes_lock)
{
    struct cells cells = cells_default();
    if (rank == 0) {
        MPI_Win_lock_all(0, cells.win);
        hold_against(1);
        MPI_Win_unlock_all(cells.win);
    } else if (rank == 1) {
        stay_outside();
        cell_put(cells.win, 0, 0, 1);
        check_holder_has_finished();
    }
    MPI_Win_free(&cells.win);
}

SCENARIO(lock_excludes_lock_all)
{
    struct cells cells = cells_default();
    long value;
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells.win);
        hold_against(1);
        MPI_Win_unlock(0, cells.win);
    } else if (rank == 1) {
        stay_outside();
        MPI_Win_lock_all(0, cells.win);
        MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, cells.win);
        MPI_Win_unlock_all(cells.win);
        check_holder_has_finished();
    }
    MPI_Win_free(&cells.win);
}

/* A strict queue would hang: rank 0 waits for the reader, who is behind the writer, who waits for rank 0. */
SCENARIO(reader_passes_blocked_writer)
{
    struct cells cells = cells_default();
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, cells.win);
        release(1);
        stay_outside();
        MPI_Win_unlock(0, cells.win);
    } else if (rank == 1) {
        stay_outside();
        release(2);
        cell_put(cells.win, 0, 0, 1);
    } else if (rank == 2) {
        stay_outside();
        usleep(20000);
        CHECK_EQUAL(cell_add(cells.win, 0, 0, 0), 0);
        release(0);
    }
    MPI_Win_free(&cells.win);
}

/* The readers go on until the writer has had its turn. */
SCENARIO(readers_let_writer_in)
{
    struct cells cells = cells_default();
    if (rank == 0)
        cell_put(cells.win, 1, 0, 1);
    else
        while (cell_add(cells.win, 1, 0, 0) == 0) {
        }
    MPI_Win_free(&cells.win);
}

/* Rank 1 gets through an epoch on the target while rank 0 holds its lock. */
static void pass_held_lock(struct cells cells, int target, int assertion)
{
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, cells.win);
        MPI_Win_flush(target, cells.win);
        release(1);
        stay_outside();
        MPI_Win_unlock(target, cells.win);
    } else if (rank == 1) {
        stay_outside();
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, assertion, cells.win);
        if (assertion) MPI_Win_flush(target, cells.win);
        MPI_Win_unlock(target, cells.win);
        release(0);
    }
    MPI_Win_free(&cells.win);
}

SCENARIO(unused_lock_is_not_taken)
{
    pass_held_lock(cells_default(), 0, 0);
}

SCENARIO(locks_in_one_order_do_not_deadlock)
{
    struct cells cells = cells_default();
    long one = 1;
    for (int round = 0; rank < 2 && round < 100; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells.win);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, cells.win);
        MPI_Accumulate(&one, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, MPI_SUM, cells.win);
        MPI_Win_unlock(1, cells.win);
        MPI_Win_unlock(0, cells.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(cell_read(cells, 0), rank < 2 ? 100 : 0);
    MPI_Win_free(&cells.win);
}

SCENARIO(nocheck_takes_no_lock)
{
    pass_held_lock(cells_default(), 0, MPI_MODE_NOCHECK);
}

SCENARIO(no_local_load_store)
{
    pass_held_lock(cells_make(MPI_COMM_WORLD, CELLS, "no_local_load_store", "true"), 1, 0);
}

SCENARIO(forced_lock_is_taken)
{
    struct cells cells = cells_default();
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, cells.win);
        hold_against(1);
        MPI_Win_unlock(1, cells.win);
    } else if (rank == 1) {
        stay_outside();
        cell_read(cells, 0);
        check_holder_has_finished();
    }
    MPI_Win_free(&cells.win);
}

SCENARIO(polling_with_sync)
{
    struct cells cells = cells_default();
    long one = 1;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, cells.win);
    MPI_Accumulate(&one, 1, MPI_LONG, next_rank(), 0, 1, MPI_LONG, MPI_REPLACE, cells.win);
    MPI_Win_flush(next_rank(), cells.win);
    for (; *(volatile long *)cells.own == 0; doze()) MPI_Win_sync(cells.win);
    MPI_Win_unlock_all(cells.win);
    MPI_Win_free(&cells.win);
}
