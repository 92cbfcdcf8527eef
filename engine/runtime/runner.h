/* Runners: a program with memory and threads of its own. This is the inside of an executor. */

#ifndef ACL_RUNTIME_RUNNER_H
#define ACL_RUNTIME_RUNNER_H

#include "runtime/program.h"

typedef struct acl_step {
    void (*run)(const void *state, const acl_data *data, acl_pool *pool);
    const void *state;
    acl_data data;
} acl_step;

typedef struct acl_runner {
    acl_plan plan; /* the program's, with step infos of its own */
    acl_pool *pool;
    acl_step *steps;
    acl_tensor *inputs, *outputs;
    const void **output_sources; /* where an output is copied from at the end of a run, or NULL */

    bool profile;
    uint64_t runs;
    double milliseconds; /* of the last run */
} acl_runner;

acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile);
void acl_runner_run(acl_runner *runner);

#endif
