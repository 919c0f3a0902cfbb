#include "mpi/turn.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A poll is short, so the program spins this often before it sleeps. */
enum { SPINS = 2000 };

atomic_uint turn;

/* MPI may call itself, or the program's callbacks, from inside the thread's poll. */
static _Thread_local bool has_turn;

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
        if (spins > SPINS) sleep_while(value);
}

void turn_wake_thread(void)
{
    atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS);
    wake_all();
}

bool turn_try(void)
{
    return has_turn = atomic_compare_exchange_strong(&turn, &(unsigned){0}, TURN_THREAD_INSIDE);
}

void turn_give_back(void)
{
    has_turn = false;
    if (atomic_fetch_sub(&turn, TURN_THREAD_INSIDE) != TURN_THREAD_INSIDE) wake_all();
}

void turn_await_program(void)
{
    unsigned value = atomic_fetch_or(&turn, TURN_THREAD_WAITS) | TURN_THREAD_WAITS;
    if (value >= TURN_CALL) sleep_while(value);
    atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS);
}

/* The program takes the flag down as it leaves. */
bool turn_call_outlasts(int64_t time)
{
    const struct timespec pause = clock_timespec(time);
    bool was_inside = atomic_fetch_or(&turn, TURN_THREAD_WAITS) >= TURN_CALL;
    nanosleep(&pause, NULL);
    return (atomic_fetch_and(&turn, ~(unsigned)TURN_THREAD_WAITS) & TURN_THREAD_WAITS) && was_inside;
}
