/* A pool of threads that spin briefly between jobs and then sleep. */

#ifndef ACL_BASE_POOL_H
#define ACL_BASE_POOL_H

#include "base/arena.h"

#define ACL_MAX_THREADS 256

typedef struct acl_pool acl_pool;
struct acl_affinity;

/* `thread` is below acl_pool_threads(), and picks the task's scratch memory. */
typedef void acl_task(const void *context, size_t task, int thread);

/* The caller counts as one of the threads, so a pool of one creates none. The arena owns it. */
acl_pool *acl_pool_create(acl_arena *arena, int threads);
/* The same with an affinity for each thread, or NULL. The first is for the caller, which is counted
 * by its capacity but never moved. */
acl_pool *acl_pool_create_pinned(acl_arena *arena, int threads,
                                 const struct acl_affinity *affinities);
int acl_pool_threads(const acl_pool *pool);

/* Runs tasks 0 to count - 1, and returns when all are done. Each thread starts on its own
 * consecutive share, so that it meets the same data from layer to layer, and then helps the others.
 * A job costs about a microsecond; one of a single task runs on the caller at once. */
void acl_pool_run(acl_pool *pool, size_t count, acl_task *task, const void *context);

/* Gives each thread a number of tasks, so that the last to finish does so as soon as can be. */
void acl_apportion(const struct acl_affinity *affinities, size_t threads, size_t tasks,
                   size_t *shares);

#endif
