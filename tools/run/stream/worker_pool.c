/* A queue of tasks, and the threads that empty it. */

#include "tools/run/stream/worker_pool.h"

#include "tools/common/program.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

struct run_crew {
    pthread_mutex_t lock;
    pthread_cond_t given, done;
    run_task *first, *last;
    const run_task *awaited; /* by the one thread that gives tasks */
    bool dismissed;
    pthread_t *threads;
    size_t thread_count;
};

static void *serve(void *context)
{
    run_crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    while (crew->first || !crew->dismissed) {
        run_task *task = crew->first;
        if (!task) {
            pthread_cond_wait(&crew->given, &crew->lock);
            continue;
        }
        crew->first = task->next;
        pthread_mutex_unlock(&crew->lock);
        task->work(task);
        pthread_mutex_lock(&crew->lock);
        task->pending = false;
        if (task == crew->awaited)
            pthread_cond_signal(&crew->done);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

run_crew *run_crew_create(size_t threads)
{
    run_crew *crew = cli_allocate(1, sizeof *crew);
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->given, NULL);
    pthread_cond_init(&crew->done, NULL);
    crew->threads = cli_allocate(threads, sizeof *crew->threads);
    /* Signals go to the main thread alone, which holds them back while a file takes its place. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew->thread_count < threads &&
           pthread_create(&crew->threads[crew->thread_count], NULL, serve, crew) == 0)
        crew->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (crew->thread_count)
        return crew;
    run_crew_destroy(crew);
    return NULL;
}

void run_crew_destroy(run_crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_cond_broadcast(&crew->given);
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < crew->thread_count; i++)
        pthread_join(crew->threads[i], NULL);
    pthread_cond_destroy(&crew->done);
    pthread_cond_destroy(&crew->given);
    pthread_mutex_destroy(&crew->lock);
    free(crew->threads);
    free(crew);
}

void run_crew_give(run_crew *crew, run_task *task)
{
    if (!crew) {
        task->work(task);
        return;
    }
    pthread_mutex_lock(&crew->lock);
    task->pending = true;
    task->next = NULL;
    *(crew->first ? &crew->last->next : &crew->first) = task;
    crew->last = task;
    pthread_cond_signal(&crew->given);
    pthread_mutex_unlock(&crew->lock);
}

void run_crew_await(run_crew *crew, const run_task *task)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->awaited = task;
    while (task->pending)
        pthread_cond_wait(&crew->done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
