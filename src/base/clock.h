/* Monotonic time, in nanoseconds. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline double seconds_now(void)
{
    return (double)clock_now() / SECOND;
}

/* Cheaper, and advances only every few milliseconds. */
static inline int64_t clock_coarse(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

static inline struct timespec clock_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* A deadline as poll and epoll_wait take it. */
static inline int clock_ms_until(int64_t deadline)
{
    if (deadline == NEVER) return -1;
    int64_t left = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}
