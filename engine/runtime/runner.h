/* Runners: a program with memory and threads of its own. This is the inside of an executor. */

#ifndef ACL_RUNTIME_RUNNER_H
#define ACL_RUNTIME_RUNNER_H

#include "graph/domain.h"
#include "runtime/program.h"

typedef struct acl_step {
    void (*run)(const void *state, const acl_data *data, acl_pool *pool);
    const void *state;
    const void **inputs; /* the addresses of its operands and results */
    void **outputs;
    acl_command *command; /* in place of those, on a device */
    bool is_transfer;
    bool has_domain; /* that each run checks */
} acl_step;

/* Where the device's steps that have a domain write their violations, in order. */
typedef struct acl_device_checks {
    size_t count;
    size_t *steps;
    unsigned char *violations; /* a copy of the end of the device's arena */
    acl_command *clear, *fetch;
    bool are_clear;   /* the last fetch found no violation, and none has been submitted since */
    bool are_pending; /* one has been submitted since the last wait */
} acl_device_checks;

typedef struct acl_runner {
    acl_plan plan; /* the program's, with step infos of its own */
    acl_pool *pool;
    const acl_driver *driver;
    acl_queue *queue;   /* NULL if nothing runs on a device */
    acl_command *probe; /* a download that observation aims */
    acl_device_checks checks;
    acl_step *steps;
    unsigned char *memory;
    void *scratch;

    acl_tensor *inputs, *outputs;
    const void **output_sources; /* where an output is copied from at the end of a run, or NULL */
    unsigned char **homes; /* by the id of a root: its bytes, if they are the caller's; or NULL */
    bool has_moved;        /* an input or an output has, since the steps got their addresses */

    bool profile, times_transfers;
    uint64_t runs;
    double transfer_milliseconds; /* of the last run, if it timed them */
    double milliseconds;          /* of the last run, less those */
} acl_runner;

/* It fails only if the device does. */
acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile, acl_report *report);
/* It fails if the device does, an operand is outside its domain, or the caller's buffers overlap.
 */
acl_status acl_runner_run(acl_runner *runner, acl_report *report);

/* The parts of a run, for one that goes a step at a time. A step has ended when this returns. */
acl_status acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report);
void acl_runner_copy_outputs(const acl_runner *runner);

/* ---- Where values lie on the host: in the runner's memory, or in the caller's buffers -------- */

/* The runner's own memory for an input or an output, whether or not it is in use. */
void *acl_own_input(const acl_runner *runner, size_t input);
void *acl_own_output(const acl_runner *runner, size_t output);

/* Gives the steps their addresses, if an input or an output has moved. It allocates nothing, and
 * fails if an output overlaps another, or an input. */
bool acl_settle_addresses(acl_runner *runner, acl_report *report);

/* Of a value on the host, once they are settled. */
void *acl_address_of(const acl_runner *runner, const acl_value *value);

/* ---- observation.c --------------------------------------------------------------------------- */

/* A run that stops after each step, to show what it made. A value that lies on the host just as it
 * was written is shown in place, so later steps read what the observer leaves in it. The run does
 * not count towards the steps' times. */
bool acl_observe(acl_arena *arena, acl_runner *runner, acl_observer *observer, void *context,
                 acl_report *report);

#endif
