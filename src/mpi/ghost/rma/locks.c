#include "mpi/ghost/rma/locks.h"

#include "base/clock.h"
#include "base/containers.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/orders.h"

#include <stdlib.h>

/* Requests are granted in order, so that readers cannot starve a writer. But those who share a lock may be
 * waiting for a reader that is queued behind a writer, so after this long that reader joins them. */
#define PATIENCE (50 * MILLISECOND)

struct waiter {
    struct order order;
    int64_t since;
    struct waiter *prev, *next;
};

/* Exists only while it is held. */
struct lock {
    MPI_Aint address;
    int type, holders;
    struct waiter *waiters;
    UT_hash_handle hh;
};

static struct lock *locks;
static int waiter_count;

void lock_take(int ghost, MPI_Aint address, int type)
{
    order_ask(ghost, (struct order){ORDER_LOCK, .argument = type, .address = address});
}

void lock_release(int ghost, MPI_Aint address)
{
    order_tell(ghost, (struct order){ORDER_UNLOCK, .address = address});
}

static bool admits(const struct lock *lock, const struct waiter *waiter)
{
    return lock->holders == 0 || (lock->type == MPI_LOCK_SHARED && waiter->order.argument == MPI_LOCK_SHARED);
}

static void grant_what_is_due(struct lock *lock)
{
    struct waiter *waiter, *next;
    int64_t now = clock_now();
    DL_FOREACH_SAFE (lock->waiters, waiter, next) {
        if (!admits(lock, waiter) || (waiter != lock->waiters && now - waiter->since < PATIENCE)) continue;
        lock->type = waiter->order.argument;
        lock->holders++;
        order_answer(&waiter->order, 0);
        DL_DELETE(lock->waiters, waiter);
        waiter_count--;
        free(waiter);
    }
}

static struct lock *lock_at(MPI_Aint address)
{
    struct lock *lock;
    HASH_FIND(hh, locks, &address, sizeof address, lock);
    if (lock) return lock;
    lock = must_allocate(1, sizeof *lock);
    lock->address = address;
    HASH_ADD(hh, locks, address, sizeof address, lock);
    if (!lock->hh.tbl) end_job("out of memory");
    return lock;
}

static void enqueue(const struct order *order)
{
    struct lock *lock = lock_at(order->address);
    struct waiter *waiter = must_allocate(1, sizeof *waiter);
    *waiter = (struct waiter){*order, .since = clock_now()};
    DL_APPEND(lock->waiters, waiter);
    waiter_count++;
    grant_what_is_due(lock);
}

static void release(const struct order *order)
{
    struct lock *lock = lock_at(order->address);
    lock->holders--;
    grant_what_is_due(lock);
    if (lock->holders > 0) return;
    HASH_DEL(locks, lock);
    free(lock);
}

void locks_serve(void)
{
    orders_handle(ORDER_LOCK, enqueue);
    orders_handle(ORDER_UNLOCK, release);
}

void locks_review(void)
{
    static int64_t next_review;
    if (waiter_count == 0 || clock_now() < next_review) return;
    next_review = clock_now() + PATIENCE / 4;
    for (struct lock *lock = locks; lock; lock = lock->hh.next) grant_what_is_due(lock);
}
