/* While the program is inside MPI, every message would wake the thread for nothing, so it looks by a timer. A
 * look in every millisecond would take several per cent of the program's core. So the timer slows as the
 * program stays busy. The thread is then late when that ends, by at most a quarter of the time that it has
 * lasted. */
#include "mpi/backoff.h"

#include "base/clock.h"
#include "mpi/turn.h"

#include <sys/param.h>

#define SHORTEST_TICK MILLISECOND
#define LONGEST_TICK (10 * MILLISECOND)
/* A call that has lasted this long can afford to wake the thread at its end. */
#define LONG_CALL (10 * MILLISECOND)
#define SHORT_ABSENCE (100 * MICROSECOND)

enum { BUSY_TIME_PER_TICK = 4, WEIGHT_OF_TIME_OUTSIDE = 2, POLLS_TO_JUDGE_BY = 8 };

atomic_uint backoff_polls;

static int64_t busy_time, call_time, last_wait_end;

bool backoff_program_polls(void)
{
    static unsigned counted;
    static int64_t since;
    unsigned polls = backoff_polls - counted;
    if (polls < POLLS_TO_JUDGE_BY) return false;
    int64_t time = clock_now() - since;
    counted += polls;
    since += time;
    return time < polls * SHORT_ABSENCE;
}

void backoff_wait(void)
{
    int64_t outside = clock_now() - last_wait_end;
    busy_time = MAX(busy_time - WEIGHT_OF_TIME_OUTSIDE * outside, 0);
    int64_t tick = MAX(busy_time / BUSY_TIME_PER_TICK, SHORTEST_TICK);
    busy_time = MIN(busy_time + tick, LONGEST_TICK * BUSY_TIME_PER_TICK);
    call_time = turn_call_outlasts(tick) ? call_time + tick : 0;
    if (call_time >= LONG_CALL) {
        turn_await_program();
        busy_time = call_time = 0;
    }
    last_wait_end = clock_now();
}
