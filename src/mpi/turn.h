/* The progress thread and the program take turns inside MPI. The program's threads do not exclude one
 * another, so they run at whatever thread level they have asked for. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TURN_THREAD_INSIDE = 1 << 0,
    TURN_THREAD_WAITS = 1 << 1,
    TURN_CALL = 1 << 2, /* the rest counts the program's calls under way */
};

extern atomic_uint turn;

void turn_await_thread(void);
void turn_wake_thread(void);

static inline void turn_enter(void)
{
    if (atomic_fetch_add(&turn, TURN_CALL) & TURN_THREAD_INSIDE) turn_await_thread();
}

static inline void turn_leave(void)
{
    if (atomic_fetch_sub(&turn, TURN_CALL) == (TURN_CALL | TURN_THREAD_WAITS)) turn_wake_thread();
}

static inline void turn_leave_block(const bool *unused)
{
    (void)unused;
    turn_leave();
}

/* Holds a turn until the enclosing block is left, also by a C++ exception from an error handler. */
#define IN_TURN const bool in_turn __attribute__((cleanup(turn_leave_block), unused)) = (turn_enter(), true)

/* For the progress thread. It gets the turn only while the program is outside. */
bool turn_try(void);
void turn_give_back(void);
void turn_await_program(void);
/* Sleeps for that many nanoseconds, and returns whether the program has been inside throughout. */
bool turn_call_outlasts(int64_t time);
