/* A worker pool: a queue of tasks, and the threads that empty it. */

#include "tools/run/stream/worker_pool.h"

#include "tools/common/program.h"

#include <pthread.h>
#include <signal.h>

struct run_worker_pool {
    pthread_mutex_t lock;
    pthread_cond_t submitted, done;
    run_task *first, *last;
    const run_task *awaited; /* by the one thread that submits tasks */
    bool is_stopping;
    pthread_t *threads;
    size_t thread_count;
};

static void *serve(void *context)
{
    run_worker_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->is_stopping) {
        run_task *task = pool->first;
        if (!task) {
            pthread_cond_wait(&pool->submitted, &pool->lock);
            continue;
        }
        pool->first = task->next;
        pthread_mutex_unlock(&pool->lock);
        task->work(task);
        pthread_mutex_lock(&pool->lock);
        task->pending = false;
        if (task == pool->awaited)
            pthread_cond_signal(&pool->done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

run_worker_pool *run_pool_create(size_t threads)
{
    run_worker_pool *pool = ACL_NEW(cli_arena(), run_worker_pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->submitted, NULL);
    pthread_cond_init(&pool->done, NULL);
    pool->threads = ACL_NEW_ARRAY(cli_arena(), pthread_t, threads);
    /* Signals go to the main thread alone, which holds them back while a file takes its place. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->thread_count < threads &&
           pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0)
        pool->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pool->thread_count)
        return pool;
    run_pool_destroy(pool);
    return NULL;
}

void run_pool_destroy(run_worker_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->submitted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->done);
    pthread_cond_destroy(&pool->submitted);
    pthread_mutex_destroy(&pool->lock);
}

void run_pool_submit(run_worker_pool *pool, run_task *task)
{
    if (!pool) {
        task->work(task);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    task->pending = true;
    task->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    pthread_cond_signal(&pool->submitted);
    pthread_mutex_unlock(&pool->lock);
}

void run_pool_await(run_worker_pool *pool, const run_task *task)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->awaited = task;
    while (task->pending)
        pthread_cond_wait(&pool->done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
