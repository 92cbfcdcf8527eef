/* A work-stealing thread pool.
 *
 * The caller opens a job, works on it, closes it once every task is taken, and waits only for the
 * workers that came in meanwhile. So a worker that is asleep, descheduled, or lost in a fork()
 * holds nobody up. */

#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/os/host.h"

/* Long enough to bridge a layer that runs on one thread, or the reshape between two tokens; short
 * enough that idling costs nothing. */
#define SPIN_MILLISECONDS 1.5
/* Most waits are shorter than this, and a system call would make them longer. */
#define PATIENCE_MILLISECONDS 0.03

enum { SPINS_PER_LOOK = 64 };

typedef struct worker {
    /* Its share of the job is the tasks from `next` up to `end`. */
    alignas(ACL_ALIGNMENT) atomic_size_t next;
    size_t end;
    atomic_bool inside; /* it may be touching the job */

    alignas(ACL_ALIGNMENT) atomic_bool asleep;
    sem_t alarm;
    pthread_t thread;
    acl_pool *pool;
} worker;

struct acl_pool {
    alignas(ACL_ALIGNMENT) atomic_uint job; /* counts up; odd while a job is open */
    acl_task *task;
    const void *context;
    atomic_int active; /* the first so many threads have shares, and the others stay out */
    atomic_bool stopping;

    alignas(ACL_ALIGNMENT) int threads;
    int started;                    /* like `threads`, it counts the caller, who is worker 0 */
    const acl_affinity *affinities; /* NULL if the cores are alike */
    pid_t process;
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

/* A little core leaves a big one's tasks alone: the job would end up waiting for it. */
static void work(acl_pool *pool, int thread)
{
    const int active = atomic_load_explicit(&pool->active, memory_order_relaxed);
    for (int i = 0; i < active; i++) {
        const int owner = (thread + i) % active;
        if (pool->affinities &&
            pool->affinities[owner].capacity > pool->affinities[thread].capacity)
            continue;
        worker *share = &pool->workers[owner];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            size_t task = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (task < share->end)
                pool->task(pool->context, task, thread);
        }
    }
}

static bool has_new_job(acl_pool *pool, unsigned last_job)
{
    return atomic_load(&pool->job) != last_job || atomic_load(&pool->stopping);
}

static bool spin_for_job(acl_pool *pool, unsigned last_job)
{
    for (double start = acl_host_milliseconds();;) {
        for (int i = 0; i < SPINS_PER_LOOK; i++) {
            if (has_new_job(pool, last_job))
                return true;
            relax();
        }
        const double waited = acl_host_milliseconds() - start;
        if (waited > SPIN_MILLISECONDS)
            return false;
        if (waited > PATIENCE_MILLISECONDS)
            sched_yield(); /* in case the caller is waiting for this very processor */
    }
}

/* Whoever clears `asleep` first decides: if it is the waker, a post is on its way. */
static void sleep_for_job(worker *self, unsigned last_job)
{
    atomic_store(&self->asleep, true);
    if (has_new_job(self->pool, last_job) && atomic_exchange(&self->asleep, false))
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

static void *worker_main(void *argument)
{
    worker *self = argument;
    acl_pool *pool = self->pool;
    const int thread = (int)(self - pool->workers);
    if (pool->affinities)
        acl_affinity_apply(&pool->affinities[thread]);
    unsigned last_job = 0;
    while (!atomic_load(&pool->stopping)) {
        if (!spin_for_job(pool, last_job)) {
            sleep_for_job(self, last_job);
            continue;
        }
        last_job = atomic_load(&pool->job);
        if (last_job % 2 == 0 ||
            thread >= atomic_load_explicit(&pool->active, memory_order_relaxed))
            continue;
        atomic_store(&self->inside, true);
        if (atomic_load(&pool->job) == last_job)
            work(pool, thread);
        atomic_store_explicit(&self->inside, false, memory_order_release);
    }
    return NULL;
}

void acl_apportion(const acl_affinity *affinities, size_t threads, size_t tasks, size_t *shares)
{
    uint64_t total = 0;
    for (size_t i = 0; i < threads; i++)
        total += (uint64_t)affinities[i].capacity;
    size_t left = tasks;
    for (size_t i = 0; i < threads; i++) {
        const uint64_t capacity = (uint64_t)affinities[i].capacity;
        shares[i] = (size_t)(tasks / total * capacity + tasks % total * capacity / total);
        left -= shares[i];
    }
    for (; left > 0; left--) {
        size_t soonest = 0;
        for (size_t i = 1; i < threads; i++)
            if ((double)(shares[i] + 1) * affinities[soonest].capacity <
                (double)(shares[soonest] + 1) * affinities[i].capacity)
                soonest = i;
        shares[soonest]++;
    }
}

/* Returns how many threads have a share. */
static int split_tasks(acl_pool *pool, size_t count)
{
    const size_t threads = (size_t)pool->threads, each = count / threads, extra = count % threads;
    size_t shares[ACL_MAX_THREADS];
    const acl_affinity *affinities = pool->affinities;
    if (affinities)
        acl_apportion(affinities, threads, count, shares);
    size_t active = 0;
    for (size_t first = 0; first < count && active < threads; active++) {
        atomic_store_explicit(&pool->workers[active].next, first, memory_order_relaxed);
        first += affinities ? shares[active] : each + (active < extra);
        pool->workers[active].end = first;
    }
    return (int)active;
}

static void wait_for(const acl_pool *pool, worker *other)
{
    double start = 0;
    for (unsigned spins = 1; atomic_load(&other->inside); spins++) {
        relax();
        if (spins == SPINS_PER_LOOK)
            start = acl_host_milliseconds();
        if (spins % SPINS_PER_LOOK != 0 || acl_host_milliseconds() - start < PATIENCE_MILLISECONDS)
            continue;
        if (getpid() != pool->process) /* it was passing through when the parent forked */
            atomic_store(&other->inside, false);
        sched_yield();
    }
}

void acl_pool_run(acl_pool *pool, size_t count, acl_task *task, const void *context)
{
    if (count <= 1 || pool->threads <= 1) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }

    const int active = split_tasks(pool, count);
    pool->task = task;
    pool->context = context;
    atomic_store_explicit(&pool->active, active, memory_order_relaxed);
    atomic_fetch_add(&pool->job, 1);
    wake_sleepers(pool);
    work(pool, 0);
    atomic_fetch_add(&pool->job, 1);
    for (int i = 1; i < active; i++)
        wait_for(pool, &pool->workers[i]);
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
        if (sem_init(&next->alarm, 0, 0) != 0 ||
            pthread_create(&next->thread, NULL, worker_main, next))
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

acl_pool *acl_pool_create_pinned(acl_arena *arena, int threads, const acl_affinity *affinities)
{
    size_t bytes = sizeof(acl_pool) + (size_t)threads * sizeof(worker);
    acl_pool *pool = memset(acl_allocate_buffer(arena, bytes), 0, bytes);
    pool->threads = threads;
    pool->started = 1;
    pool->affinities = affinities;
    pool->process = getpid();
    acl_arena_defer(arena, stop, pool);
    start_workers(pool);
    return pool;
}

acl_pool *acl_pool_create(acl_arena *arena, int threads)
{
    threads = ACL_MAX(1, ACL_MIN(threads, ACL_MAX_THREADS));
    return acl_pool_create_pinned(arena, threads, acl_host_affinities(arena, threads));
}

int acl_pool_threads(const acl_pool *pool)
{
    return pool->threads;
}
