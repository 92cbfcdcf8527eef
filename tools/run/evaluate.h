/* --eval: how often a picture's best classes hold the one that its folder is named for. */

#ifndef RUN_EVALUATE_H
#define RUN_EVALUATE_H

#include "base/map.h"
#include "tools/run/stream/stream.h"

typedef struct run_score {
    size_t pictures, top_1, top_5;
    const char *label; /* of a class that has pictures; or NULL */
} run_score;

/* Start it as {sources}. */
typedef struct run_evaluation {
    const run_sources *sources;
    size_t output, class_count;
    run_score *scores; /* for each class */
    acl_map folders;   /* the class of each name, or SIZE_MAX */
} run_evaluation;

cli_status run_check_evaluation_flags(const run_flags *flags);

/* For a batch that has been run. */
cli_status run_evaluate(run_evaluation *self, const run_batch *batch);
cli_status run_print_evaluation(const run_evaluation *self, bool json);

#endif
