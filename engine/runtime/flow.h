/* Flows: the inside of an executor. One takes a model's inputs and its state through the segments
 * of the graph, and through the branches, loops and sequences between them, to its outputs. Most
 * graphs are a single segment.
 *
 * The functions that change a flow may leave for the guard. It can then be used again. */

#ifndef ACL_RUNTIME_FLOW_H
#define ACL_RUNTIME_FLOW_H

#include "runtime/segment.h"

/* An input or an output of the model. */
typedef struct acl_end {
    acl_tensor *tensor; /* as the caller sees it */
    acl_slot own;       /* its descriptor, and the executor's memory for it if that is in use */
    void *lent;         /* the caller's memory, or NULL */
    size_t lent_bytes;
    bool may_spill; /* from that, into its own */
} acl_end;

/* An extent that no input names, and the first axis of a state that has it. */
typedef struct acl_own_extent {
    const char *name;
    size_t state;
    int axis;
} acl_own_extent;

typedef struct acl_flow {
    acl_arena *arena;
    acl_machine machine;
    acl_compiler compiler;
    acl_buffers buffers;

    const acl_graph *source;
    acl_shared *shared;   /* holds the next one, which clones share */
    const acl_plan *root; /* the whole graph, as it was checked when the first executor was made */
    ACL_LIST(acl_segment_state) segments;
    ACL_LIST(acl_segment_state *) reached; /* those that have been compiled, in that order */
    acl_slot **slots; /* by the id of a source value; NULL until it is needed */

    acl_end *inputs, *outputs;
    acl_tensor *input_tensors, *output_tensors;
    acl_slot **exits; /* where a run leaves each output, and then each state's next value */
    bool has_moved;   /* an input or an output has, since they were found not to overlap */
    /* The model's inputs and outputs with the shapes that they have now, and how results are shown.
     */
    acl_graph ends;
    acl_arena *presenting;
    bool must_present;
    bool has_late_outputs; /* which the first segment does not make */

    acl_desc *state_descs; /* with which each starts */
    acl_slot *next_states; /* they change all at once, by way of these */
    ACL_LIST(acl_own_extent) own_extents;
    bool state_may_grow, state_is_fresh, must_reset;
    acl_arena *binding[2]; /* the first holds the named extents; a reshape tries the other */

    /* The whole graph, checked at these extents, and with 1 for each that is 0; or NULL. */
    const acl_graph *guessed[2];
    uint64_t guessed_version; /* of the extents */
    acl_arena *guessing;

    const acl_watcher *watcher; /* during an observation */
    acl_arena *observing;       /* of one segment */
    double milliseconds;        /* of the last run, less its transfers if those were timed */

    acl_plan plan; /* the public one */
    acl_arena *summarising;
    uint64_t summarised; /* one more than the compiler's changes, when the plan was made */
} acl_flow;

/* Its machine needs `cache`, `model`, `driver`, `tuning`, `profile` and `seed`. The plan is that of
 * the whole source, and `shared` holds it. `original` is NULL, or lends its device. */
acl_flow *acl_flow_create(acl_arena *arena, const acl_machine *machine, const acl_graph *source,
                          acl_shared *shared, acl_plan *plan, const acl_flow *original,
                          acl_report *report);
/* With the original's programs and shapes, and a fresh state. */
acl_flow *acl_flow_clone(acl_arena *arena, const acl_flow *original, acl_report *report);

/* From now on, a segment for which the device fails to prepare is compiled for the cpu. */
void acl_flow_allow_fallback(acl_flow *flow);

/* After a failure it has the shapes that it had. */
bool acl_flow_reshape(acl_flow *flow, const acl_bindings *bindings, acl_report *report);
void acl_flow_reset(acl_flow *flow);
/* `data` is the caller's memory for an end, or NULL for the flow's own. */
void acl_flow_lend(acl_flow *flow, acl_end *end, void *data, size_t bytes);

/* A run that fails leaves the state as it was. */
bool acl_flow_run(acl_flow *flow, acl_report *report);
/* Frees what an observation leaves when memory runs out. */
void acl_flow_end_observation(acl_flow *flow);

const acl_plan *acl_flow_plan(acl_flow *flow);
/* Sums over the programs that it has. */
uint64_t acl_flow_weight_bytes(const acl_flow *flow);
uint64_t acl_flow_reused_bytes(const acl_flow *flow);
uint64_t acl_flow_arena_bytes(const acl_flow *flow);

/* ---- Between the parts of a flow ------------------------------------------------------------- */

acl_slot *acl_flow_slot(acl_flow *flow, const acl_value *source);
/* Fits a segment to its inputs, and gives its outputs their memory. NULL after an error. */
acl_runner *acl_flow_fit(acl_flow *flow, acl_segment_state *segment, acl_report *report);

/* guess.c */
/* What an output is taken for until a run has made it. An extent that depends on data is 0. */
acl_desc acl_flow_guess(const acl_flow *flow, const acl_value *source);
/* The same for what a loop of no iterations stacks, at the shapes that the inputs have now. */
acl_desc acl_flow_guess_now(acl_flow *flow, const acl_value *source);

/* schedule.c */
bool acl_run_segment(acl_flow *flow, acl_segment_state *segment, acl_report *report);
bool acl_run_schedule(acl_flow *flow, const acl_schedule *schedule, acl_report *report);
/* sequences.c */
bool acl_run_sequence_node(acl_flow *flow, const acl_node *node, acl_report *report);
/* The one integer or bool that an operand holds. False if it holds anything else. */
bool acl_read_scalar(acl_flow *flow, const acl_node *node, const acl_value *value, const char *noun,
                     int64_t *number, acl_report *report);

/* state.c */
void acl_list_own_extents(acl_flow *flow);
bool acl_is_own_extent(const acl_flow *flow, const char *name);
/* Gives each of those the size that the first state which names it has now. */
void acl_name_state_extents(acl_flow *flow);
/* Once it has been through a run, a state cannot follow its inputs to other extents. */
bool acl_state_can_follow(acl_flow *flow, const acl_desc *descs, acl_report *report);
/* All the states take their next values, or none does. */
bool acl_advance_state(acl_flow *flow, acl_report *report);

/* ends.c */
void acl_open_ends(acl_flow *flow);
/* An input whose shape changes goes back to the flow's own memory, which holds anything. */
void acl_size_input(acl_flow *flow, size_t index, const acl_desc *desc);
/* `place` is where the workspace has room for it, or NULL. It fails if the caller's memory is too
 * small for an output that a run sizes. */
bool acl_size_output(acl_flow *flow, acl_end *end, const acl_desc *desc, void *place,
                     acl_report *report);
bool acl_ends_are_apart(acl_flow *flow, acl_report *report);
/* Checks the `image` keys and the outputs' keys again, if a shape has changed. */
bool acl_present(acl_flow *flow, acl_report *report);

#endif
