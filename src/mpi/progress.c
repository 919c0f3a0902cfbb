#include "mpi/progress.h"

#include "base/bytes.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/thread.h"
#include "mpi/backoff.h"
#include "mpi/doorbell.h"
#include "mpi/failure.h"
#include "mpi/pacer.h"
#include "mpi/turn.h"
#include "mpi/wake.h"

#include <dlfcn.h>
#include <stdlib.h>

static atomic_bool running, held_off;
static bool in_python;

static bool poll_unless_wanted(void)
{
    if (turn_is_wanted() || !running) return false;
    if (!held_off) pacer_poll_mpi();
    return true;
}

/* Returns whether MPI has run out of work. */
static bool work_in_turn(void)
{
    if (!turn_try()) return false;
    bool is_done = pacer_work(poll_unless_wanted);
    turn_give_back();
    return is_done;
}

static void *make_progress(void *unused)
{
    pacer_ask_for_prompt_wake_ups();
    while (running) {
        if (work_in_turn() && !backoff_program_polls()) {
            pacer_sleep();
            continue;
        }
        backoff_wait();
        pacer_expect_more(); /* the program may have started something */
    }
    return unused;
}

/* Called inside a wrapper, so the thread is outside MPI, and stays there once it has the turn again. */
static void dismiss_thread(void)
{
    running = false;
}

/* MPI's own exit handlers must not meet a poll. */
static void at_exit(void)
{
    turn_enter();
    dismiss_thread();
    turn_leave();
}

void progress_start(void)
{
    pacer_start();
    wake_start();
    in_python = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    running = true;
    pthread_atfork(turn_enter, turn_leave, turn_leave); /* or the child may inherit locks from a poll */
    if (atexit(at_exit) != 0 || !thread_start(NULL, "yonder-progress", make_progress, NULL))
        end_job("cannot start the progress thread");
}

void progress_stop(void)
{
    dismiss_thread();
    wake_stop();
    pacer_stop();
}

/* For a benchmark that compares within one run. Other programs mean this call for their profilers. */
int MPI_Pcontrol(const int level, ...)
{
    IN_TURN;
    if (setting_text("YONDER_MPI_PCONTROL")) held_off = level == 0;
    va_list more;
    va_start(more, level);
    int status = library_pcontrol(level, more);
    va_end(more);
    return status;
}

static bool is_predefined(MPI_Op op)
{
    const MPI_Op predefined[] = {MPI_SUM,    MPI_MAX,    MPI_MIN,     MPI_PROD,  MPI_LAND,
                                 MPI_BAND,   MPI_LOR,    MPI_BOR,     MPI_LXOR,  MPI_BXOR,
                                 MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL};
    for (size_t i = 0; i < COUNT(predefined); i++)
        if (op == predefined[i]) return true;
    return false;
}

/* Our thread would wait for Python's lock inside MPI, and the lock's holder for its turn. */
void progress_note_deferred_op(MPI_Op op)
{
    if (!in_python || !running || is_predefined(op)) return;
    log_warning(
        "a non-blocking reduction with a function written in Python cannot run on another thread; this "
        "rank goes on without its progress thread");
    dismiss_thread();
}
