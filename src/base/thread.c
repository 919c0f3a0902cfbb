#include "base/thread.h"

#include "base/containers.h"
#include "base/log.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* A fault is not sent but raised, and must still reach a driver's or a debugger's handler. */
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_t started;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&started, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        log_error("cannot start the thread %s: %s", name, strerror(error));
        return false;
    }
    pthread_setname_np(started, name);
    if (thread)
        *thread = started;
    else
        pthread_detach(started);
    return true;
}

static void *run_jobs(void *argument)
{
    struct job_queue *queue = argument;
    for (;;) {
        pthread_mutex_lock(queue->lock);
        while (!queue->jobs) pthread_cond_wait(&queue->posted, queue->lock);
        struct job *jobs = queue->jobs, *job, *following;
        queue->jobs = NULL;
        pthread_mutex_unlock(queue->lock);
        DL_FOREACH_SAFE (jobs, job, following) job->run(job);
    }
    return NULL;
}

void job_queue_post(struct job_queue *queue, struct job *job)
{
    DL_APPEND(queue->jobs, job);
    if (!queue->started) queue->started = thread_start(NULL, queue->name, run_jobs, queue);
    pthread_cond_signal(&queue->posted);
}

void job_queue_after_fork(struct job_queue *queue)
{
    queue->jobs = NULL;
    queue->started = false;
    pthread_cond_init(&queue->posted, NULL);
}
