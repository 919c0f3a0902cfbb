/* Misuse reaches the window's error handler once, with the program's handle, and harms nothing. */
#include "windows.h"

#include <stdint.h>

static MPI_Win win, blamed;
static int calls, last_code;
static long value[2] = {1, 1};

static void note_error(MPI_Win *handle, int *code, ...)
{
    blamed = *handle;
    last_code = *code;
    calls++;
}

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

#define REFUSED(call, class)                     \
    do {                                         \
        calls = 0;                               \
        CHECK_EQUAL(class_of(call), class);      \
        CHECK_EQUAL(calls, 1);                   \
        CHECK_EQUAL(class_of(last_code), class); \
        CHECK(blamed == win);                    \
    } while (0)

static struct cells watched(const char *key, const char *text)
{
    MPI_Errhandler handler;
    struct cells cells = cells_make(MPI_COMM_WORLD, CELLS, key, text);
    win = cells.win;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    return cells;
}

static int put(int target, MPI_Aint displacement, int count, MPI_Datatype type)
{
    return MPI_Put(value, count, MPI_LONG, target, displacement, count, type, win);
}

SCENARIO(range_errors)
{
    struct cells cells = watched(NULL, NULL);
    MPI_Datatype before, backwards;
    MPI_Type_create_indexed_block(1, 1, &(int){-1}, MPI_LONG, &before);
    MPI_Type_create_resized(MPI_LONG, 0, -(MPI_Aint)sizeof(long), &backwards);
    MPI_Type_commit(&before);
    MPI_Type_commit(&backwards);
    MPI_Win_lock_all(0, win);
    REFUSED(put(0, CELLS, 1, MPI_LONG), MPI_ERR_RMA_RANGE);
    REFUSED(put(0, CELLS - 1, 2, MPI_LONG), MPI_ERR_RMA_RANGE);
    REFUSED(put(0, 512, 1, MPI_LONG), MPI_ERR_RMA_RANGE); /* the next rank's first cell */
    REFUSED(put(0, INT64_C(1) << 61, 1, MPI_LONG), MPI_ERR_RMA_RANGE);
    REFUSED(put(1, 0, 1, before), MPI_ERR_RMA_RANGE);
    REFUSED(put(1, 0, 2, backwards), MPI_ERR_RMA_RANGE);
    REFUSED(MPI_Fetch_and_op(value, value + 1, MPI_LONG, 0, CELLS, MPI_SUM, win), MPI_ERR_RMA_RANGE);
    REFUSED(put(1, -1, 1, MPI_LONG), MPI_ERR_DISP);
    REFUSED(put(size, 0, 1, MPI_LONG), MPI_ERR_RANK);
    REFUSED(put(0, 0, -1, MPI_LONG), MPI_ERR_COUNT);
    REFUSED(put(0, 0, 1, MPI_DATATYPE_NULL), MPI_ERR_TYPE);
    REFUSED(MPI_Accumulate(value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_OP_NULL, win),
            MPI_ERR_OP); /* MPI's find */
    CHECK_EQUAL(put(next_rank(), CELLS, 1, before), MPI_SUCCESS);
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < CELLS; i++) CHECK_EQUAL(cells.own[i], i == CELLS - 1);
    MPI_Type_free(&before);
    MPI_Type_free(&backwards);
    MPI_Win_free(&win);
}

static void misuse_outside_epochs(void)
{
    REFUSED(put(0, 0, 1, MPI_LONG), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_flush_local_all(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_test(win, &(int){0}), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_lock(-5, 0, 0, win), MPI_ERR_LOCKTYPE);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
    REFUSED(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    REFUSED(MPI_Win_start(MPI_GROUP_NULL, 0, win), MPI_ERR_GROUP);
}

static void misuse_inside_locks(void)
{
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(put(1, 0, 1, MPI_LONG), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(0, win);
    MPI_Win_lock_all(0, win);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock_all(win);
}

static void misuse_inside_active_epochs(void)
{
    MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
    REFUSED(MPI_Win_post(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    REFUSED(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(put(0, 0, 1, MPI_LONG), MPI_ERR_RMA_SYNC);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(put(next_rank(), 0, 1, MPI_LONG), MPI_SUCCESS);
    REFUSED(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    REFUSED(put(0, 0, 1, MPI_LONG), MPI_ERR_RMA_SYNC);
}

SCENARIO(epoch_errors)
{
    watched(NULL, NULL);
    misuse_outside_epochs();
    misuse_inside_locks();
    misuse_inside_active_epochs();
    MPI_Win_free(&win);
}

SCENARIO(epochs_used)
{
    watched("epochs_used", "lockall|fence");
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_post(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_EQUAL(MPI_Win_fence(0, win), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Win_lock_all(0, win), MPI_SUCCESS);
    CHECK_EQUAL(put(next_rank(), 0, 1, MPI_LONG), MPI_SUCCESS);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

SCENARIO(unchecked)
{
    watched(NULL, NULL);
    CHECK_EQUAL(put(next_rank(), 0, 1, MPI_LONG), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

SCENARIO(fatal_error)
{
    win = cells_make(MPI_COMM_WORLD, CELLS, "win_name", "grid").win;
    if (rank == 0) cell_put(win, 1, CELLS, 1);
}
