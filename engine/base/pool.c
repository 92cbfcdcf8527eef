/* The thread pool.
 *
 * The caller opens a job, works on it, closes it once every task is taken, and waits only for the
 * workers that came in meanwhile. So a worker that is asleep, descheduled, or lost in a fork()
 * holds nobody up. */

#include "base/pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"

/* Long enough to bridge a layer that runs on one thread; short enough that idling costs nothing. */
#define SPIN_MILLISECONDS 0.5

enum { SPINS_PER_LOOK = 128 };

typedef struct worker {
    /* Its share of the job is the tasks from `next` up to `end`. */
    alignas(ACL_ALIGNMENT) atomic_size_t next;
    size_t end;

    alignas(ACL_ALIGNMENT) atomic_bool asleep;
    sem_t alarm;
    pthread_t thread;
    acl_pool *pool;
} worker;

struct acl_pool {
    alignas(ACL_ALIGNMENT) atomic_uint job; /* counts up; odd while a job is open */
    acl_task *task;
    const void *context;
    atomic_bool stopping;
    int threads, started; /* both count the caller, who is worker 0 */
    pid_t process;

    alignas(ACL_ALIGNMENT) atomic_int inside; /* workers that may be touching the job */
    worker workers[];
};

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("yield");
#endif
}

static void work(acl_pool *pool, int thread)
{
    for (int i = 0; i < pool->threads; i++) {
        worker *share = &pool->workers[(thread + i) % pool->threads];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            size_t task = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (task < share->end)
                pool->task(pool->context, task, thread);
        }
    }
}

static bool has_news(acl_pool *pool, unsigned last_job)
{
    unsigned job = atomic_load(&pool->job);
    return (job % 2 == 1 && job != last_job) || atomic_load(&pool->stopping);
}

static bool spin_for_news(acl_pool *pool, unsigned last_job)
{
    for (double start = acl_host_milliseconds();;) {
        for (int i = 0; i < SPINS_PER_LOOK; i++) {
            if (has_news(pool, last_job))
                return true;
            relax();
        }
        if (acl_host_milliseconds() - start > SPIN_MILLISECONDS)
            return false;
        sched_yield(); /* in case the caller is waiting for this very processor */
    }
}

/* Whoever clears `asleep` first decides: if it is the waker, a post is on its way. */
static void sleep_for_news(worker *self, unsigned last_job)
{
    atomic_store(&self->asleep, true);
    if (has_news(self->pool, last_job) && atomic_exchange(&self->asleep, false))
        return;
    while (sem_wait(&self->alarm) != 0)
        continue;
}

static void wake_sleepers(acl_pool *pool)
{
    for (int i = 1; i < pool->started; i++) {
        worker *other = &pool->workers[i];
        if (atomic_load(&other->asleep) && atomic_exchange(&other->asleep, false))
            sem_post(&other->alarm);
    }
}

static void *serve(void *argument)
{
    worker *self = argument;
    acl_pool *pool = self->pool;
    unsigned last_job = 0;
    while (!atomic_load(&pool->stopping)) {
        if (!spin_for_news(pool, last_job)) {
            sleep_for_news(self, last_job);
            continue;
        }
        atomic_fetch_add(&pool->inside, 1);
        unsigned job = atomic_load(&pool->job);
        if (job % 2 == 1) {
            work(pool, (int)(self - pool->workers));
            last_job = job;
        }
        atomic_fetch_sub(&pool->inside, 1);
    }
    return NULL;
}

void acl_pool_run(acl_pool *pool, size_t count, acl_task *task, const void *context)
{
    if (count <= 1 || pool->threads == 1) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }

    pool->task = task;
    pool->context = context;
    size_t each = count / (size_t)pool->threads, extra = count % (size_t)pool->threads;
    for (size_t i = 0, first = 0; i < (size_t)pool->threads; i++) {
        atomic_store_explicit(&pool->workers[i].next, first, memory_order_relaxed);
        first += each + (i < extra);
        pool->workers[i].end = first;
    }

    atomic_fetch_add(&pool->job, 1);
    wake_sleepers(pool);
    work(pool, 0);
    atomic_fetch_add(&pool->job, 1);

    for (unsigned spins = 1; atomic_load(&pool->inside) > 0; spins++) {
        relax();
        if (spins % SPINS_PER_LOOK != 0)
            continue;
        if (getpid() != pool->process) /* a worker was passing through when the parent forked */
            atomic_store(&pool->inside, 0);
        sched_yield();
    }
}

static void stop(void *resource)
{
    acl_pool *pool = resource;
    if (getpid() != pool->process) /* a forked child has none of the threads */
        return;
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (int i = 1; i < pool->started; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        sem_destroy(&pool->workers[i].alarm);
    }
}

/* Signals are the host program's business, so workers block them. Where the system has no more
 * threads to give, the others take the missing ones' shares. */
static void start_workers(acl_pool *pool)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; pool->started < pool->threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if (sem_init(&next->alarm, 0, 0) != 0 || pthread_create(&next->thread, NULL, serve, next))
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

acl_pool *acl_pool_create(acl_arena *arena, int threads)
{
    threads = ACL_MAX(1, ACL_MIN(threads, ACL_MAX_THREADS));
    size_t bytes = sizeof(acl_pool) + (size_t)threads * sizeof(worker);
    acl_pool *pool = memset(acl_allocate_buffer(arena, bytes), 0, bytes);
    pool->threads = threads;
    pool->started = 1;
    pool->process = getpid();
    acl_arena_defer(arena, stop, pool);
    start_workers(pool);
    return pool;
}

int acl_pool_threads(const acl_pool *pool)
{
    return pool->threads;
}
