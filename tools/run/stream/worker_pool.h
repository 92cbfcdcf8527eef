/* A worker pool: threads that start tasks in the order in which they were submitted. */

#ifndef RUN_WORKER_POOL_H
#define RUN_WORKER_POOL_H

#include <stdbool.h>
#include <stddef.h>

/* The first member of whatever it works on. Its work prints nothing: that is for the main thread.
 */
typedef struct run_task {
    void (*work)(struct run_task *task);
    struct run_task *next;
    bool pending;
} run_task;

typedef struct run_worker_pool run_worker_pool;

/* It has fewer threads if the system allows no more, and is NULL if it allows none. */
run_worker_pool *run_pool_create(size_t threads);
/* Finishes its tasks first. */
void run_pool_destroy(run_worker_pool *pool);

/* With no pool, the caller does the task at once. */
void run_pool_submit(run_worker_pool *pool, run_task *task);
void run_pool_await(run_worker_pool *pool, const run_task *task);

#endif
