#include <yonder/bench.h>

#include "base/clock.h"

int64_t yonder_bench_clock_us(void)
{
    return clock_now() / MICROSECOND;
}

static int64_t reading(const yonder_bench_timer *timer)
{
    return timer->counted_ns + (timer->is_running ? clock_now() - timer->resumed_ns : 0);
}

void yonder_bench_timer_start(yonder_bench_timer *timer)
{
    *timer = (yonder_bench_timer){.resumed_ns = clock_now(), .is_running = true};
}

void yonder_bench_timer_freeze(yonder_bench_timer *timer)
{
    *timer = (yonder_bench_timer){.counted_ns = reading(timer)};
}

void yonder_bench_timer_resume(yonder_bench_timer *timer)
{
    if (timer->is_running) return;
    timer->resumed_ns = clock_now();
    timer->is_running = true;
}

double yonder_bench_timer_s(const yonder_bench_timer *timer)
{
    return (double)reading(timer) / SECOND;
}

double yonder_bench_timer_ms(const yonder_bench_timer *timer)
{
    return (double)reading(timer) / MILLISECOND;
}

double yonder_bench_timer_us(const yonder_bench_timer *timer)
{
    return (double)reading(timer) / MICROSECOND;
}
