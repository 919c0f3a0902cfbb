/* Every rank draws the whole job's operations from one seed, carries out its own, and applies all to a model.
 * In a round each block of a target's memory gets one put, one get, or any number of sums. */
#include "windows.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 24, BLOCKS = 6, BLOCK = 300, MOST_RANKS = 8 };
enum kind { PUT, GET, SUM, KINDS };
enum style { LOCK, LOCK_ALL, FENCE, PSCW, STYLES };

static unsigned seed = 20240229;
static long model[MOST_RANKS][BLOCKS * BLOCK];

/* This rank's operations of the round. */
static struct step {
    enum kind kind;
    int count;
    long data[BLOCK], expected[BLOCK];
} steps[MOST_RANKS * BLOCKS];
static int step_count;

static int draw(int limit)
{
    return rand_r(&seed) % limit;
}

static void carry_out(struct step *step, int target, int first, int stride, MPI_Win win)
{
    MPI_Datatype type;
    MPI_Type_vector(step->count, 1, stride, MPI_LONG, &type);
    MPI_Type_commit(&type);
    if (step->kind == PUT) MPI_Put(step->data, step->count, MPI_LONG, target, first, 1, type, win);
    if (step->kind == GET) MPI_Get(step->data, step->count, MPI_LONG, target, first, 1, type, win);
    if (step->kind == SUM)
        MPI_Accumulate(step->data, step->count, MPI_LONG, target, first, 1, type, MPI_SUM, win);
    MPI_Type_free(&type);
}

static void play_step(enum kind kind, int origin, int target, int block, MPI_Win win)
{
    struct step others, *step = origin == rank ? &steps[step_count++] : &others;
    int stride = 1 + draw(3), count = 1 + draw(BLOCK / stride);
    int first = block * BLOCK + draw(BLOCK - (count - 1) * stride);
    step->kind = kind;
    step->count = count;
    for (int i = 0; i < count; i++) {
        long *cell = &model[target][first + i * stride];
        step->data[i] = draw(1000);
        step->expected[i] = *cell;
        if (kind != GET) *cell = step->data[i] + (kind == SUM ? *cell : 0);
    }
    if (origin == rank) carry_out(step, target, first, stride, win);
}

static void play_target(enum style style, int target, MPI_Win win)
{
    if (style == LOCK) MPI_Win_lock(rank % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, win);
    for (int block = 0; block < BLOCKS; block++) {
        enum kind kind = (enum kind)draw(KINDS);
        int first = draw(size), origins = kind == SUM ? 1 + draw(size) : 1;
        for (int i = 0; i < origins; i++) play_step(kind, (first + i) % size, target, block, win);
    }
    if (style == LOCK) MPI_Win_unlock(target, win);
}

static void play_round(enum style style, MPI_Group all, MPI_Win win)
{
    step_count = 0;
    if (style == LOCK_ALL) MPI_Win_lock_all(0, win);
    if (style == FENCE) MPI_Win_fence(0, win);
    if (style == PSCW) MPI_Win_post(all, 0, win), MPI_Win_start(all, 0, win);
    for (int target = 0; target < size; target++) play_target(style, target, win);
    if (style == LOCK_ALL) MPI_Win_unlock_all(win);
    if (style == FENCE) MPI_Win_fence(0, win);
    if (style == PSCW) MPI_Win_complete(win), MPI_Win_wait(win);
    if (style == LOCK || style == LOCK_ALL) MPI_Barrier(MPI_COMM_WORLD);
}

SCENARIO(random_epochs)
{
    struct cells cells = cells_make(MPI_COMM_WORLD, BLOCKS * BLOCK, NULL, NULL);
    MPI_Group all;
    CHECK(size <= MOST_RANKS);
    MPI_Win_get_group(cells.win, &all);
    for (int round = 0; round < ROUNDS; round++) {
        play_round((enum style)draw(STYLES), all, cells.win);
        CHECK(memcmp(cells.own, model[rank], sizeof model[rank]) == 0);
        for (const struct step *step = steps; step < steps + step_count; step++)
            CHECK(step->kind != GET ||
                  memcmp(step->data, step->expected, (size_t)step->count * sizeof(long)) == 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Group_free(&all);
    MPI_Win_free(&cells.win);
}
