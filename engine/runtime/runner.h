/* Runners: a program with memory and threads of its own. This is the inside of an executor. */

#ifndef ACL_RUNTIME_RUNNER_H
#define ACL_RUNTIME_RUNNER_H

#include "runtime/program.h"

typedef struct acl_step {
    void (*run)(const void *state, const acl_data *data, acl_pool *pool);
    const void *state;
    acl_data data;
    acl_command *command; /* in place of those, on a device */
    bool is_transfer;
} acl_step;

typedef struct acl_runner {
    acl_plan plan; /* the program's, with step infos of its own */
    acl_pool *pool;
    const acl_driver *driver;
    acl_queue *queue; /* NULL if nothing runs on a device */
    acl_step *steps;
    acl_tensor *inputs, *outputs;
    const void **output_sources; /* where an output is copied from at the end of a run, or NULL */

    bool profile;
    uint64_t runs;
    double milliseconds; /* of the last run, without its transfers */
} acl_runner;

/* These fail only if the device does. */
acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile, acl_report *report);
bool acl_runner_run(acl_runner *runner, acl_report *report);

#endif
