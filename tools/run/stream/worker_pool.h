/* Threads that do tasks in the order in which they were given. */

#ifndef RUN_CREW_H
#define RUN_CREW_H

#include <stdbool.h>
#include <stddef.h>

/* The first member of whatever it works on. Its work prints nothing: that is for the main thread.
 */
typedef struct run_task {
    void (*work)(struct run_task *task);
    struct run_task *next;
    bool pending;
} run_task;

typedef struct run_crew run_crew;

/* It has fewer threads if the system allows no more, and is NULL if it allows none. */
run_crew *run_crew_create(size_t threads);
/* Finishes its tasks first. */
void run_crew_destroy(run_crew *crew);

/* With no crew, the caller does the task at once. */
void run_crew_give(run_crew *crew, run_task *task);
void run_crew_await(run_crew *crew, const run_task *task);

#endif
