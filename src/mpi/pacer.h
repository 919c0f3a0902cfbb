/* How a progress thread or a ghost spends its time: it polls MPI while there is work, and sleeps until a
 * socket stirs, its doorbell rings or a timer ends. One thread of a process uses this. */
#pragma once

#include <stdbool.h>

/* Collective over the true world. */
void pacer_start(void);
/* Before MPI ends. */
void pacer_stop(void);

/* For the calling thread, which is the one that sleeps. */
void pacer_ask_for_prompt_wake_ups(void);

/* One round of MPI's own progress. */
void pacer_poll_mpi(void);

/* Calls `poll` until MPI has nothing more to do, or `poll` says no. Returns what it said last. */
bool pacer_work(bool (*poll)(void));
void pacer_sleep(void);
/* Keeps the next sleeps short, as after a ring: the caller knows that more is to come. */
void pacer_stay_alert(void);
/* Keeps them fairly short: something may have started unseen. */
void pacer_expect_more(void);
