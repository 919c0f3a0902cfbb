/* A worker: loads the drivers, waits for the listener to pass it a client, serves that one, and exits. */
#include "base/page_watch.h"
#include "net/transport/local.h"
#include "server/broker.h"
#include "server/confinement/confinement.h"
#include "server/confinement/findings.h"
#include "server/confinement/refusals.h"
#include "server/uploads/store.h"
#include "server/worker/accept.h"
#include "server/worker/objects/devices.h"
#include "server/worker/objects/offer.h"
#include "server/worker/programs/trial.h"
#include "server/worker/session/account.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A driver's threads inherit the batch policy, under which waking one does not preempt the waker. Otherwise,
 * with all cores busy, it would displace the executor while that still holds the driver's lock. */
static void load_drivers(const struct worker_setup *setup, struct problem *problem)
{
    const struct sched_param no_priority = {0};
    bool changed =
        sched_getscheduler(0) == SCHED_OTHER && sched_setscheduler(0, SCHED_BATCH, &no_priority) == 0;
    devices_load(setup->platform, setup->one_platform, problem);
    if (changed) sched_setscheduler(0, SCHED_OTHER, &no_priority);
}

static void report_refusal(const char *path, bool for_writing)
{
    struct worker_report report = {WORKER_REFUSED_FILE};
    problem_set(&report.problem, "%s%s", path, for_writing ? " (for writing)" : "");
    handoff_report(&report);
}

/* No driver is loaded yet, so we are the only thread. */
static bool confine(void)
{
    static struct policy policy;
    static struct worker_report failure = {WORKER_UNCONFINED};
    int broker = -1;
    if (!local_receive(HANDOFF_FD, &policy, sizeof policy, &broker)) return false;
    broker_attach(broker);
    if (confinement_enter(&policy, &failure.problem)) return true;
    handoff_report(&failure);
    return false;
}

/* The listener ends it when it has seen enough. */
static void report_and_wait(const struct worker_setup *setup, struct worker_report *ready)
{
    if (setup->purpose == TO_PROBE)
        ready->settings_size = findings_collect(ready->settings, sizeof ready->settings);
    handoff_report(ready);
    while (read(HANDOFF_FD, &(char){0}, 1) < 0 && errno == EINTR) continue;
}

int main(int argc, char **argv)
{
    static struct worker_setup setup;
    static struct worker_report ready = {WORKER_READY};
    int account = -1;
    if (argc == 4 && strcmp(argv[1], TRIAL_OPTION) == 0) _exit(binary_trial(argv[2], argv[3]));
    if (argc != 1 || !local_receive(HANDOFF_FD, &setup, sizeof setup, &account)) {
        log_error("this program is started by 'yonder serve'");
        return 2;
    }
    fcntl(HANDOFF_FD, F_SETFD, FD_CLOEXEC);
    log_route = setup.log;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* our process group is in the background */
    if (!account_attach(account) || !output_capture()) return 1;
    page_watches_prepare();
    if (setup.is_confined && !confine()) _exit(1);
    if (setup.purpose == TO_TRY_BINARY) _exit(binary_trial_for_listener(setup.platform));
    if (setup.purpose == TO_DIAGNOSE) refusals_watch(report_refusal);
    limits_set(&setup);
    uploads_open(setup.uploads, setup.cache_size);
    load_drivers(&setup, &ready.problem);
    devices_offer(*setup.devices ? setup.devices : NULL, &ready.problem);
    output_skip();
    if (setup.purpose == TO_SERVE)
        accept_connections(&setup, &ready);
    else
        report_and_wait(&setup, &ready);
    _exit(0); /* a driver's exit handlers may wait for a kernel that never ends */
}
