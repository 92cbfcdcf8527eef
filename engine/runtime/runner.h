/* Runners: a program at some shapes, as a flat list of calls and commands on one machine. */

#ifndef ACL_RUNTIME_RUNNER_H
#define ACL_RUNTIME_RUNNER_H

#include "graph/domain.h"
#include "runtime/machine.h"

typedef struct acl_step {
    void (*run)(const void *state, const acl_data *data, acl_pool *pool);
    const void *state;
    const void **inputs; /* the addresses of its operands and results */
    void **outputs;
    void *scratch;
    acl_command *command; /* in place of those, on a device */
    int64_t work;         /* roughly: its multiply-adds, or its largest tensor's elements */
    bool is_transfer, uploads, is_custom;
    bool meets_an_end;           /* it reads or writes where an input or an output is */
    bool has_domain;             /* that each run checks */
    bool runs_once;              /* after each reshape, as its results follow from shapes */
    const struct acl_port *port; /* of a transfer that reads an input or makes an output; or NULL */
    int64_t port_offset;
    acl_device_place *places; /* its command's: of its operands, its results and its violation */
    bool meets_a_port;        /* it reads or writes a port's `root` */
    bool may_have_moved; /* its command is from before the last reshape, and has not run since */
} acl_step;

/* How the device sees an input or an output. */
typedef struct acl_port {
    bool needs_host;           /* something other than a transfer reads it or writes it */
    acl_device_memory *memory; /* which transfers use in place of the host's, unless it is NULL */
    /* The value on the device that is its whole copy, or NULL. That lies in `memory`, if there is
     * any, so that the transfer has nothing to do. */
    const acl_value *root;
} acl_port;

/* Where the device's steps that have a domain write their violations, in order. */
typedef struct acl_device_checks {
    size_t count;
    size_t *steps;
    unsigned char *violations; /* a copy of the end of the device's arena */
    acl_command *clear, *fetch;
    bool are_clear;   /* the last fetch found no violation, and none has been submitted since */
    bool are_pending; /* one has been submitted since the last wait */
} acl_device_checks;

/* In milliseconds. A step in a loop counts all its iterations. */
typedef struct acl_step_time {
    double total, last, last_start;
    double submitted; /* of a command: when, in the run at hand */
    uint64_t run;     /* one more than the machine's count, when `last` was taken */
} acl_step_time;

/* A step's command, which serves for as long as reshapes keep its kernel. */
typedef struct acl_recording {
    uint64_t kernel; /* as the driver identifies it, or 0 */
    acl_command *command;
    acl_device_place *places;
} acl_recording;

typedef struct acl_custom_instance acl_custom_instance;

typedef struct acl_runner {
    acl_arena *arena;
    acl_machine *machine;
    acl_shared *shared; /* holds the program */
    const acl_program *program;
    acl_reshaper *reshaper;         /* NULL while it has the shapes that it was compiled for */
    bool names_extents;             /* its settings do, so it depends on more than its inputs */
    acl_step_time *times;           /* by the id of a node, if the machine profiles */
    acl_custom_instance *instances; /* likewise, once it has created one */

    /* From the last time that all steps were recorded, which was in `recorded_epoch`. */
    acl_arena *recorded;
    acl_recording *recordings; /* by the id of a node */
    uint64_t recorded_epoch;

    /* For the shapes at hand, unless the last reshape failed. */
    bool is_shaped;
    acl_arena *shaped;
    acl_plan plan;
    acl_kernels kernels;
    acl_step *steps;
    acl_arena *commands; /* those that are not among the recordings, and those of the checks */
    uint64_t device_epoch;
    acl_command *probe; /* a download that observation aims */
    acl_device_checks checks;
    size_t steps_taken;   /* in the run at hand: one more than the index of the last */
    bool has_run;         /* the steps that run once have */
    bool lacks_instances; /* its custom steps have yet to be created for these shapes */

    /* Where the plan's inputs and outputs are. An output at NULL stays in the workspace. */
    const void **inputs;
    void **outputs;
    acl_port *ports; /* the inputs' and then the outputs', once it is settled on a machine with a
                        device */
    const acl_port **port_of;    /* by the id of a value: the port whose `root` it is, or NULL */
    const void **output_sources; /* where an output is copied from at the end of a run, or NULL */
    unsigned char **homes;    /* by the id of a root: its bytes, if they are elsewhere; or NULL */
    unsigned char *workspace; /* as the steps were aimed at it, or NULL */
    bool has_moved;           /* an input or an output has, since then */
    uint64_t seed;
} acl_runner;

/* It has the shapes of the program, which `shared` holds. It is destroyed with its arena. */
acl_runner *acl_runner_create(acl_arena *arena, acl_machine *machine, acl_shared *shared,
                              const acl_program *program);

/* Whether it is shaped for these inputs, and has read the same in those that give shapes. One that
 * searches them never is. */
bool acl_runner_fits(const acl_runner *runner, const acl_given_value *given);
/* As acl_reshape(). */
bool acl_runner_reshape(acl_runner *runner, const acl_reshaping *reshaping);
/* Sees to it that the machine has memory for it, on both sides, and creates its custom steps. It
 * fails only if one of those does, or the device. */
bool acl_runner_settle(acl_runner *runner, acl_report *report);

/* The host memory that it writes. */
static inline uint64_t acl_runner_bytes(const acl_runner *runner)
{
    const acl_memory *memory = &runner->plan.memory;
    return (uint64_t)(memory->host_bytes - memory->input_bytes) +
           runner->kernels.host_scratch_bytes;
}

static inline void acl_runner_aim_input(acl_runner *runner, size_t index, const void *data)
{
    runner->has_moved |= runner->inputs[index] != data;
    runner->inputs[index] = data;
}

static inline void acl_runner_aim_output(acl_runner *runner, size_t index, void *data)
{
    runner->workspace = !runner->outputs[index] == !data ? runner->workspace : NULL;
    runner->has_moved |= runner->outputs[index] != data;
    runner->outputs[index] = data;
}

/* The place of an output in the workspace, whether or not that is in use. */
void *acl_own_output(const acl_runner *runner, size_t output);

/* For one that is settled and aimed. It allocates nothing. It fails if a step does, an operand
 * is outside its domain, or the run is cancelled. The device may still be working when it returns;
 * see the machine's `unawaited`. */
acl_status acl_runner_run(acl_runner *runner, acl_report *report);

/* The parts of a run, for one that goes a step at a time. A step has ended when this returns. */
void acl_runner_begin(acl_runner *runner);
acl_status acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report);
void acl_runner_end(acl_runner *runner);
/* Of a value on the host, once a run has begun. */
void *acl_address_of(const acl_runner *runner, const acl_value *value);

/* ---- custom_steps.c -------------------------------------------------------------------------- */

bool acl_create_custom_steps(acl_runner *runner, acl_report *report);
acl_status acl_run_custom_step(const acl_runner *runner, size_t index, acl_report *report);

/* ---- observation.c --------------------------------------------------------------------------- */

typedef struct acl_watcher {
    acl_observer *observer;
    void *context;
} acl_watcher;

/* A run that stops after each step, to show what it made. Steps are numbered from `first_step`. A
 * value that lies on the host just as it was written is shown in place, so later steps read what
 * the observer leaves in it. The run does not count towards the steps' times. */
bool acl_observe(acl_arena *arena, acl_runner *runner, const acl_watcher *watcher,
                 size_t first_step, acl_report *report);

#endif
