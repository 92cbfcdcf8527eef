/* The executor ring: the batches that are under way, each in a slot with an executor of its own.
 *
 * There is one slot at first, and its consumer runs it. After run_ring_widen() there are several: a
 * worker pool fills and runs them side by side, and the consumer still gets them in order. */

#ifndef RUN_EXECUTOR_RING_H
#define RUN_EXECUTOR_RING_H

#include "tools/run/stream/stream.h"
#include "tools/run/stream/worker_pool.h"

enum { RUN_MOST_WORKERS = 16, RUN_MOST_SLOTS = 2 * RUN_MOST_WORKERS };

typedef struct run_slot {
    run_task task;
    run_session *session;
    size_t input;
    size_t capacity; /* how many files one run has room for; 0 until the stream has prepared it */

    acl_arena *arena; /* holds these two lists, while the slot has any file */
    const char **paths;
    acl_image **images;
    size_t count;
    uint64_t pixels;

    acl_status status; /* of a worker's task */
    double milliseconds;
} run_slot;

typedef struct run_executor_ring {
    run_consumer *consume;
    void *context;
    run_worker_pool *pool; /* NULL while there is one slot */
    run_slot slots[RUN_MOST_SLOTS];
    size_t count, oldest, busy;
} run_executor_ring;

void run_ring_open(run_executor_ring *ring, run_session *session, size_t input,
                   run_consumer *consume, void *context);
/* Drops the batches that have not been consumed. */
void run_ring_close(run_executor_ring *ring);

/* How many workers should share the threads of the one slot's executor, for so many more files. */
size_t run_ring_advise(const run_executor_ring *ring, size_t files);
/* Adds slots like the one, which is empty. It adds fewer, or none, if memory or threads run out. */
void run_ring_widen(run_executor_ring *ring, size_t workers);

/* The slot that is being loaded. */
run_slot *run_ring_current(run_executor_ring *ring);
/* Takes the picture. It may be NULL. With a worker pool, the picture has yet to be preprocessed. */
void run_slot_add(run_slot *slot, const char *path, acl_image *image);

/* Sends the current slot off, if it holds anything, and consumes batches until there is room. */
cli_status run_ring_send(run_executor_ring *ring);
/* Consumes all that was sent, so that a message comes in its turn. */
cli_status run_ring_drain(run_executor_ring *ring);

#endif
