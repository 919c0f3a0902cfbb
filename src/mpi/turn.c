#include "mpi/turn.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A poll is short, so the program spins this often before it sleeps. */
enum { SPINS = 2000 };

atomic_uint turn, turn_first_calls;
_Thread_local bool turn_is_first;

static bool has_first;
/* MPI may call itself, or the program's callbacks, from inside the thread's poll. */
static _Thread_local bool has_turn;

/* No call is under way yet, so each will leave as it has entered. */
__attribute__((constructor(101))) static void choose_first_thread(void)
{
    turn_is_first = has_first = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* Afterwards, either we see that the first thread is inside, or it will see what we have stored. */
static bool is_surely_unwanted(void)
{
    if (has_first && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) return false;
    return !turn_is_wanted();
}

static void sleep_while(unsigned value)
{
    syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, value, NULL);
}

static void wake_all(void)
{
    syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void turn_await_thread(void)
{
    if (has_turn) return;
    unsigned value;
    for (int spins = 0; (value = atomic_load(&turn)) & TURN_THREAD_INSIDE; spins++)
        if (spins > SPINS && atomic_compare_exchange_strong(&turn, &value, value | TURN_PROGRAM_WAITS))
            sleep_while(value | TURN_PROGRAM_WAITS);
}

void turn_wake_thread(void)
{
    atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS);
    wake_all();
}

bool turn_try(void)
{
    if (turn_is_wanted() || !atomic_compare_exchange_strong(&turn, &(unsigned){0}, TURN_THREAD_INSIDE))
        return false;
    has_turn = is_surely_unwanted();
    if (!has_turn) turn_give_back();
    return has_turn;
}

void turn_give_back(void)
{
    has_turn = false;
    if (atomic_fetch_and(&turn, ~(unsigned)(TURN_THREAD_INSIDE | TURN_PROGRAM_WAITS)) & TURN_PROGRAM_WAITS)
        wake_all();
}

void turn_await_program(void)
{
    unsigned value = atomic_fetch_or(&turn, TURN_THREAD_WAITS) | TURN_THREAD_WAITS;
    if (!is_surely_unwanted()) sleep_while(value);
    atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS);
}

/* The program takes the flag down as it leaves. */
bool turn_call_outlasts(int64_t time)
{
    const struct timespec pause = clock_timespec(time);
    atomic_fetch_or(&turn, TURN_THREAD_WAITS);
    bool was_inside = turn_is_wanted();
    nanosleep(&pause, NULL);
    return (atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS) & TURN_THREAD_WAITS) && was_inside;
}
