/* Threads that stay out of the way of the program that they live in. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

static inline pthread_mutex_t *mutex_taken(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_give_back(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the enclosing block is left. */
#define HOLDING(mutex) \
    pthread_mutex_t *const held __attribute__((cleanup(mutex_give_back), unused)) = mutex_taken(mutex)

/* Starts a thread that takes no signals. With `thread` NULL it is detached. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

struct job {
    void (*run)(struct job *job); /* called without the lock; owns the job */
    struct job *prev, *next;
};

/* Jobs that run in order on a thread of their own, which starts with the first of them. */
struct job_queue {
    const char *name;
    pthread_mutex_t *lock;
    pthread_cond_t posted;
    struct job *jobs;
    bool started;
};

/* Call with the queue's lock held. */
void job_queue_post(struct job_queue *queue, struct job *job);
/* In a child process: forgets the parent's thread and jobs. */
void job_queue_after_fork(struct job_queue *queue);
