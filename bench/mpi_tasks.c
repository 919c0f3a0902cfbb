/* Dynamic load balancing by one-sided calls, in the manner of Global Arrays. A rank draws a task from a
 * counter on rank 0, gets its block from the rank that owns it, works on it, and puts it back. Tasks differ
 * in length. It also times the same work, shared out evenly, without any communication. */
#include "mpi_rig.h"

#include <stdint.h>

enum { TASKS = 96, WORDS = 512, LEAST_ROUNDS = 4000 };

/* The rounds of a task are one affine map applied again and again, so they have a short cut for checking. */
static const uint64_t factor = 0x9e3779b97f4a7c15, addend = 12345;

static MPI_Win win;
static uint64_t *memory; /* the counter in a block of its own, then this rank's blocks */

static int rounds_of(int task)
{
    return LEAST_ROUNDS * (1 + task * 7 % 5);
}

static MPI_Aint place_of(int task)
{
    return (MPI_Aint)(1 + task / ranks) * WORDS;
}

static uint64_t input(int task, int word)
{
    return (uint64_t)task * WORDS + (uint64_t)word;
}

static void work_on(volatile uint64_t *block, int task)
{
    for (int round = rounds_of(task); round > 0; round--)
        for (int i = 0; i < WORDS; i++) block[i] = block[i] * factor + addend;
}

static void check_block(int task)
{
    uint64_t all_factors = 1, all_addends = 0;
    for (int round = rounds_of(task); round > 0; round--) {
        all_factors *= factor;
        all_addends = all_addends * factor + addend;
    }
    for (int i = 0; i < WORDS; i++)
        require(memory[place_of(task) + i] == input(task, i) * all_factors + all_addends, "a block is wrong");
}

static int draw_task(void)
{
    uint64_t task;
    MPI_Fetch_and_op(&(uint64_t){1}, &task, MPI_UINT64_T, 0, 0, MPI_SUM, win);
    MPI_Win_flush(0, win);
    return (int)task;
}

static void run_tasks(void)
{
    uint64_t block[WORDS];
    MPI_Win_lock_all(0, win);
    for (int task; (task = draw_task()) < TASKS;) {
        int owner = task % ranks;
        MPI_Get(block, WORDS, MPI_UINT64_T, owner, place_of(task), WORDS, MPI_UINT64_T, win);
        MPI_Win_flush_local(owner, win);
        work_on(block, task);
        MPI_Put(block, WORDS, MPI_UINT64_T, owner, place_of(task), WORDS, MPI_UINT64_T, win);
        MPI_Win_flush_local(owner, win);
    }
    MPI_Win_unlock_all(win);
}

static void only_compute(void)
{
    uint64_t block[WORDS] = {0};
    for (int task = rank; task < TASKS; task += ranks) work_on(block, task);
}

static void fill_block(int task)
{
    for (int i = 0; i < WORDS; i++) memory[place_of(task) + i] = input(task, i);
}

static void for_own_blocks(void (*visit)(int task))
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    *memory = 0;
    for (int task = rank; task < TASKS; task += ranks) visit(task);
    MPI_Win_unlock(rank, win);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    MPI_Aint size = (place_of(TASKS) + WORDS) * (MPI_Aint)sizeof *memory;
    MPI_Win_allocate(size, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    for_own_blocks(fill_block);
    report("tasks-compute", 1e3 * time_together(only_compute), "ms");
    double seconds = time_together(run_tasks);
    for_own_blocks(check_block);
    report("tasks", 1e3 * seconds, "ms");
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
