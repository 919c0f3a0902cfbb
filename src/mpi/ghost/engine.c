#include "mpi/ghost/engine.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/settings.h"
#include "casper.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/demand.h"
#include "mpi/ghost/disguise.h"
#include "mpi/ghost/disguise/sessions.h"
#include "mpi/ghost/early_output.h"
#include "mpi/ghost/lifetime.h"
#include "mpi/ghost/loans.h"
#include "mpi/ghost/offload.h"
#include "mpi/ghost/partitioned.h"
#include "mpi/ghost/profile.h"
#include "mpi/ghost/rma/locks.h"
#include "mpi/ghost/rma/rma.h"
#include "mpi/ghost/settings.h"
#include "mpi/ghost/yielding.h"
#include "mpi/pacer.h"

#include <sched.h>
#include <unistd.h>

#define FIRST_NAPS_TIME MILLISECOND
#define LONG_YIELD (500 * MICROSECOND)
#define CROWDED_TIME (20 * MILLISECOND)

static int (*next_finalize)(void);

int CSP_ghost_size(int *ng)
{
    if (!ng) return -1;
    *ng = crew.ghost_count;
    return 0;
}

bool ghosts_are_switched_off(void)
{
    return ghost_settings()->ghosts == 0 && !*ghost_settings()->problem.text;
}

static bool is_same_everywhere(int value)
{
    int extremes[] = {value, -value};
    mpi.Allreduce(MPI_IN_PLACE, extremes, COUNT(extremes), MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return extremes[0] == -extremes[1];
}

void ghosts_agree_on_count(bool wanted)
{
    enum { UNSET = -1, UNSOUND = -2 };
    const char *complaint = wanted ? ghost_settings()->problem.text : "";
    int count = !wanted ? UNSET : *complaint ? UNSOUND : ghost_settings()->ghosts;
    if (is_same_everywhere(count) && count != UNSOUND) return;
    end_job_together(complaint);
    end_job_together("CSP_NG differs between ranks, or only some have it; give all the same value");
}

static void require_sound_settings(void)
{
    const struct ghost_settings *own = ghost_settings();
    end_job_together(settings()->problem.text);
    if (!is_same_everywhere(2 * own->serve_rma + own->serve_pt2pt))
        end_job_together("CSP_ASYNC_MODE differs between ranks; give all the same value");
}

static void describe_job(void)
{
    static const char *const modes[2][2] = {{"none", "pt2pt"}, {"rma", "rma|pt2pt"}};
    static const char *const domains[] = {"machine", "numa", "socket"}, *const ways[] = {"random", "op",
                                                                                         "byte"};
    const struct ghost_settings *own = ghost_settings();
    ghost_say(VERBOSE_CONF_G, "%d ranks for the program on %d nodes: CSP_NG=%d CSP_ASYNC_MODE=%s CSP_TOPO=%s",
              crew.size - crew.node_count * crew.ghost_count, crew.node_count, crew.ghost_count,
              modes[own->serve_rma][own->serve_pt2pt], domains[own->domain]);
    if (own->serve_rma)
        ghost_say(VERBOSE_CONF_G,
                  "CSP_ASYNC_CONFIG=%s CSP_RUNTIME_LOAD=%s CSP_RUMTIME_LOAD_OPT=%s CSP_RUNTIME_LOAD_LOCK=%s",
                  own->async_windows ? "on" : "off", own->balances ? "on" : "off", ways[own->balance],
                  own->forces_locks ? "force" : "nature");
    if (own->serve_pt2pt)
        ghost_say(VERBOSE_CONF_G, "CSP_OFFLOAD_MIN_MSGSZ=%lld CSP_OFFLOAD_SHMQ_NCELLS=%d",
                  (long long)own->least_offloaded_size, own->queue_cells);
}

static void start_services(void)
{
    orders_start();
    if (ghost_settings()->serve_rma) rma_start();
    if (ghost_settings()->serve_pt2pt) offload_start();
}

static void stop_services(void)
{
    if (ghost_settings()->serve_pt2pt) offload_stop();
    if (ghost_settings()->serve_rma) rma_stop();
    pacer_stop();
    crew_stop();
}

/* Returns whether the ghost is still needed. */
static bool serve_once(void)
{
    yielding_follow_demand();
    bool worked = orders_serve();
    rma_serve();
    if (ghost_settings()->serve_pt2pt) worked |= offload_serve();
    if (worked) pacer_stay_alert();
    return !orders_have_ended();
}

/* In lasting demand a ghost only yields. But a process that takes a yield keeps the core for its whole turn,
 * whereas a ghost that wakes from a nap gets it back. So at first, and on a crowded core, it takes short
 * naps. */
static void rest(void)
{
    static int64_t naps_until;
    int64_t now = clock_now();
    if (!demand_exists()) {
        pacer_sleep();
        naps_until = clock_now() + FIRST_NAPS_TIME;
        return;
    }
    pacer_stay_alert();
    if (now < naps_until) {
        pacer_sleep();
        return;
    }
    sched_yield();
    if (clock_now() - now > LONG_YIELD) naps_until = clock_now() + CROWDED_TIME;
}

static _Noreturn void live_as_ghost(void)
{
    loans_serve();
    locks_serve();
    start_services();
    pacer_ask_for_prompt_wake_ups();
    yielding_start();
    while (pacer_work(serve_once)) rest();
    yielding_stop();
    stop_services();
    sessions_close_all();
    mpi.Finalize();
    lifetime_end_ghost();
}

static int end_with_ghosts(void)
{
    profile_report();
    orders_end();
    stop_services();
    int status = next_finalize();
    lifetime_note_proper_end();
    return status;
}

static int finalize(void)
{
    hooks.Finalize = next_finalize; /* a second call is MPI's to refuse */
    return disguise_stop(end_with_ghosts);
}

/* The parents of spawned processes have counted every one of them, and will talk to them all. */
static bool is_spawned(void)
{
    MPI_Comm parent;
    mpi.Comm_get_parent(&parent);
    return parent != MPI_COMM_NULL;
}

static void start(void)
{
    MPI_Comm world;
    require_sound_settings();
    crew_start();
    lifetime_start();
    partitioned_start();
    pacer_start();
    demand_start();
    mpi.Comm_split(MPI_COMM_WORLD, crew.is_ghost ? MPI_UNDEFINED : 0, crew.rank, &world);
    if (crew.rank == 0) describe_job();
    if (crew.is_ghost) live_as_ghost();
    program_world = world;
    disguise_start();
    start_services();
    next_finalize = hooks.Finalize;
    hooks.Finalize = finalize;
}

int ghosts_init(int *argc, char ***argv, int required, int *provided)
{
    lifetime_prepare();
    early_output_hold();
    int status = mpi.Init_thread(argc, argv, required, provided);
    if (status == MPI_SUCCESS) {
        ghosts_agree_on_count(true);
        if (is_spawned())
            ghost_say(VERBOSE_WARN, "a spawned process runs without ghosts");
        else
            start();
    }
    early_output_release();
    return status;
}
