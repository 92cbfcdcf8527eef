/* The batches that are under way. Each is in a lane, which has an executor of its own.
 *
 * There is one lane at first, and its consumer runs it. After run_lanes_widen there are several: a
 * crew fills and runs them side by side, and the consumer still gets them in order. */

#ifndef RUN_LANES_H
#define RUN_LANES_H

#include "tools/run/stream/worker_pool.h"
#include "tools/run/stream/stream.h"

enum { RUN_MOST_WORKERS = 16, RUN_MOST_LANES = 2 * RUN_MOST_WORKERS };

typedef struct run_lane {
    run_task task;
    run_session *session;
    size_t input;
    size_t capacity; /* how many files one run has room for; 0 until the stream has prepared it */

    char **paths;
    acl_image **images;
    size_t count;
    uint64_t pixels;

    acl_status status; /* of the crew's work */
    double milliseconds;
} run_lane;

typedef struct run_lanes {
    run_consumer *consume;
    void *context;
    run_crew *crew; /* NULL while there is one lane */
    run_lane ring[RUN_MOST_LANES];
    size_t count, oldest, busy;
} run_lanes;

void run_lanes_open(run_lanes *lanes, run_session *session, size_t input, run_consumer *consume,
                    void *context);
/* Drops the batches that have not been consumed. */
void run_lanes_close(run_lanes *lanes);

/* How many workers should share the threads of the one lane's executor, for so many more files. */
size_t run_lanes_advise(const run_lanes *lanes, size_t files);
/* Adds lanes like the one, which is empty. It adds fewer, or none, if memory or threads run out. */
void run_lanes_widen(run_lanes *lanes, size_t workers);

/* The lane that is being loaded. */
run_lane *run_lanes_current(run_lanes *lanes);
/* Takes the picture. Either may be NULL. With a crew, the picture has yet to be preprocessed. */
void run_lane_add(run_lane *lane, const char *path, acl_image *image);

/* Sends the current lane off, if it holds anything, and consumes batches until there is room. */
cli_status run_lanes_send(run_lanes *lanes);
/* Consumes all that was sent, so that a message comes in its turn. */
cli_status run_lanes_drain(run_lanes *lanes);

#endif
