/* The progress thread and the program take turns inside MPI. The program's threads do not exclude one
 * another, so they run at whatever thread level they have asked for.
 *
 * An atomic instruction in each call would add a tenth to a short message within a node. So the program's
 * first thread uses plain loads and stores, and the progress thread has the kernel order them when it needs
 * to know. */
#pragma once

#include "mpi/inline.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TURN_THREAD_INSIDE = 1 << 0,
    TURN_THREAD_WAITS = 1 << 1,
    TURN_PROGRAM_WAITS = 1 << 2,
    TURN_CALL = 1 << 3, /* the rest counts the calls under way in the program's other threads */
};

extern atomic_uint turn, turn_first_calls;
extern _Thread_local bool turn_is_first __attribute__((tls_model("initial-exec")));

void turn_await_thread(void);
void turn_wake_thread(void);

/* Returns the new count. */
IN_EVERY_WRAPPER unsigned turn_count_first(int change)
{
    unsigned calls = atomic_load_explicit(&turn_first_calls, memory_order_relaxed) + (unsigned)change;
    atomic_store_explicit(&turn_first_calls, calls, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    return calls;
}

IN_EVERY_WRAPPER void turn_enter(void)
{
    if (turn_is_first)
        turn_count_first(1);
    else
        atomic_fetch_add(&turn, TURN_CALL);
    if (turn & TURN_THREAD_INSIDE) turn_await_thread();
}

IN_EVERY_WRAPPER void turn_leave(void)
{
    bool is_last =
        turn_is_first ? turn_count_first(-1) == 0 : atomic_fetch_sub(&turn, TURN_CALL) / TURN_CALL == 1;
    if (is_last && turn & TURN_THREAD_WAITS) turn_wake_thread();
}

IN_EVERY_WRAPPER void turn_leave_block(const bool *unused)
{
    (void)unused;
    turn_leave();
}

/* Holds a turn until the enclosing block is left, also by a C++ exception from an error handler. */
#define IN_TURN const bool in_turn __attribute__((cleanup(turn_leave_block), unused)) = (turn_enter(), true)

/* Whether a call of the program's is under way, or waits for its turn. */
static inline bool turn_is_wanted(void)
{
    return turn_first_calls > 0 || turn >= TURN_CALL;
}

/* For the progress thread. It gets the turn only while the program is outside. */
bool turn_try(void);
void turn_give_back(void);
void turn_await_program(void);
/* Sleeps for that many nanoseconds, and returns whether the program has been inside throughout. */
bool turn_call_outlasts(int64_t time);
