/* Runners: a program with memory and threads of its own. This is the inside of an executor. */

#ifndef ACL_RUNTIME_RUNNER_H
#define ACL_RUNTIME_RUNNER_H

#include "runtime/program.h"

typedef struct acl_step {
    void (*run)(const void *state, const acl_data *data, acl_pool *pool);
    const void *state;
    const void **inputs; /* the addresses of its operands and results */
    void **outputs;
    acl_command *command; /* in place of those, on a device */
    bool is_transfer;
} acl_step;

typedef struct acl_runner {
    acl_plan plan; /* the program's, with step infos of its own */
    acl_pool *pool;
    const acl_driver *driver;
    acl_queue *queue;   /* NULL if nothing runs on a device */
    acl_command *probe; /* a download that observation aims */
    acl_step *steps;
    unsigned char *memory;
    void *scratch;

    acl_tensor *inputs, *outputs;
    const void **output_sources; /* where an output is copied from at the end of a run, or NULL */
    unsigned char **homes; /* by the id of a root: its bytes, if they are the caller's; or NULL */
    bool has_moved;        /* an input or an output has, since the steps got their addresses */

    bool profile;
    uint64_t runs;
    double milliseconds; /* of the last run, without its transfers */
} acl_runner;

/* It fails only if the device does. */
acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile, acl_report *report);
/* It fails if the device does, or if the caller's buffers overlap; `has_moved` then stays set. */
bool acl_runner_run(acl_runner *runner, acl_report *report);

/* The parts of a run, for one that goes a step at a time. A step has ended when this returns. */
bool acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report);
void acl_runner_copy_outputs(const acl_runner *runner);

#endif
