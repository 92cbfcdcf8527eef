/* The files of a stream, in their order, with the next few pictures decoded ahead of their turn. */

#ifndef RUN_INTAKE_H
#define RUN_INTAKE_H

#include "tools/run/stream/worker_pool.h"
#include "tools/run/stream/sources.h"

enum { RUN_MOST_READINGS = 32 };

typedef struct run_reading {
    run_task task;
    run_source *source;
    run_source listed; /* the source, if it is a line of the list */

    /* Of a picture. Tensors are read in their turn. */
    acl_image *image; /* to be taken */
    acl_status status;
    acl_report *report;
} run_reading;

/* Start it as {sources}. */
typedef struct run_intake {
    run_sources *sources;
    bool named_too; /* files that name their inputs come through as well */
    run_crew *crew;
    size_t ahead; /* how many files are read before their turn; under RUN_MOST_READINGS */

    size_t next_source;
    bool ended;
    size_t begun, taken;
    run_reading readings[RUN_MOST_READINGS]; /* a ring */
} run_intake;

/* Whether a source is one of those that come through. */
bool run_intake_holds(const run_intake *intake, const run_source *source);

/* Whether run_intake_take would answer without waiting for a list to be written. */
bool run_intake_is_ready(run_intake *intake);
/* It lasts until the next call. NULL after the last. */
run_reading *run_intake_take(run_intake *intake);
/* Once the crew has gone. */
void run_intake_close(run_intake *intake);

#endif
