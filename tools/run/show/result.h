/* One result: the outputs of a run, or one picture's share of those of a batch. */

#ifndef RUN_RESULT_H
#define RUN_RESULT_H

#include "tools/run/debug/timing.h"

typedef struct run_result {
    const run_session *session;
    const char *path; /* NULL if no file was given */
    size_t input;     /* the one that `path` went to, or RUN_NO_INPUT */
    size_t item, batch_size;
    const run_timing *timing;
} run_result;

/* A result's part of one output. */
typedef struct run_output {
    size_t index;
    acl_tensor part;
    size_t first_element;          /* of the whole output */
    size_t first_item, item_count; /* of class scores; none if it holds something else */
} run_output;

run_output run_output_of(const run_result *result, size_t index);
double run_output_element(const run_result *result, const run_output *output, size_t index);
/* The element itself, exactly, if the output holds plain integers or booleans. */
bool run_output_integer(const run_result *result, const run_output *output, size_t index,
                        int64_t *integer);
/* The --top classes of one of the part's items, for the caller to free. */
acl_class *run_output_classes(const run_result *result, const run_output *output, size_t item,
                              size_t *count);

void run_print_json(const run_result *result);
void run_print_outputs(const run_result *result);

#endif
