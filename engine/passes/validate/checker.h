/* The state of a validation, and the parts into which it is split.
 *
 * A value that is not `known` has had an error, or waits for an extent or for weights. Whatever
 * reads one stays unknown too, in silence: that is how no error follows from another. */

#ifndef ACL_PASSES_VALIDATE_CHECKER_H
#define ACL_PASSES_VALIDATE_CHECKER_H

#include "passes/validate/validate.h"

/* The sizes that have been bound. */
typedef struct acl_extents {
    acl_map named;  /* to acl_dim */
    acl_map shapes; /* from the names of independent inputs to their acl_given_shape */
} acl_extents;

typedef struct acl_checker {
    const acl_validation *validation;
    const acl_graph *source;
    acl_graph *graph;
    acl_report *report;
    acl_report *certain; /* the caller's, for what is wrong even in a branch that is never taken */
    acl_extents extents;
    acl_map explained;  /* names without a size, of which enough has been said */
    acl_value **values; /* the checked value for each of the source's, by id */

    ACL_LIST(const acl_node *) refused; /* the source's nodes, reached but not yet reported */

    bool *weights_used;             /* for each tensor of the weights file */
    const acl_value *first_missing; /* of the constants whose weights are not at hand */
    size_t missing_count;
    bool has_news; /* its warnings have not been given on loading */
    bool skipped_a_branch;
    double work;           /* operations spent on evaluation */
    double looked_at;      /* indices and scales; see acl_may_look_at() */
    size_t names_compared; /* for suggestions */

    int64_t trial_extent; /* stands in for each extent that depends on data */
    bool finds_nothing;   /* but for those of the operators that are sized by data, which are 0 */
} acl_checker;

/* validate.c */

/* One validation. A state's own extents start at `state_extent`. */
acl_graph *acl_validate_once(acl_arena *arena, const acl_graph *source,
                             const acl_validation *validation, int64_t trial_extent,
                             int64_t state_extent, acl_report *report);
void acl_check_nodes(acl_checker *checker, const acl_node_list *nodes);
bool acl_operands_are_known(const acl_node *node);

/* trials.c */

/* Marks a node's results as a trial's, if a value that it reads is one. */
void acl_inherit_trial(const acl_node *node, const acl_value *value);

/* control.c */

/* For an `if` or a `loop` that is in no list yet. */
void acl_check_control(acl_checker *checker, acl_node *node);
void acl_check_states(acl_checker *checker);

/* refusals.c */

/* Reports the refused nodes from `first` on, and forgets them. */
void acl_report_refusals(acl_checker *checker, size_t first);

/* shape_program.c */

/* Settles which of the values that vary are evaluated by a reshape, and which are assumed. */
void acl_plan_shape_program(acl_checker *checker);

/* extents.c */

/* Fills `extents` for each name that can be bound: by the caller's dims and shapes,
 * then by the graph's defaults, then by the caller's pictures; a batch that is still free is 1.
 * Returns the set of names that one of its errors may have left without a size. */
acl_map acl_bind_extents(acl_arena *arena, const acl_graph *source, const acl_bindings *bindings,
                         acl_extents *extents, acl_report *report);
/* Binds the extents that only states name, where nothing has: to those of a state's first value, if
 * that has all its elements, and otherwise to `size`. */
void acl_bind_state_extents(acl_arena *arena, const acl_graph *source, acl_extents *extents,
                            int64_t size);

/* Writes the named extents of a declaration, which is that of the input `owner` or of none. False
 * if one has no size yet. */
bool acl_bind_shape(const acl_extents *extents, const acl_declaration *declared, const char *owner,
                    acl_desc *desc);
/* That a tensor is within the limits, with its free extents as 1. `subject` opens the message. */
bool acl_check_declared_size(const acl_declaration *declared, const char *subject,
                             const acl_desc *desc, acl_report *report);

/* declarations.c */

/* Before the first value. */
void acl_begin_reading(const acl_checker *checker);
/* The checked value for a source value. Inputs and constants are checked when first asked for. */
acl_value *acl_checked_value(acl_checker *checker, const acl_value *source);
/* Counts the constant indices and the scales that checking will go through, which many nodes may
 * share. False past the limit, which is reported once. */
bool acl_may_look_at(acl_checker *checker, acl_location where, int64_t indices, int64_t scales);
/* Binds a declaration's extents, and fetches and checks its quantisation. It is silent about
 * extents that are not bound. `subject` opens its messages. */
bool acl_resolve_declaration(acl_checker *checker, const acl_declaration *declared,
                             const char *owner, const char *subject, acl_desc *desc);

/* weights.c */

/* The scale of a quantised tensor whose weights are random. */
#define ACL_RANDOM_WEIGHT_SCALE 0.01F

/* Gives a constant, which has its name and descriptor, its data from the weights file. `node` is
 * the one that implied it, or NULL. */
bool acl_find_weights(acl_checker *checker, acl_value *constant, const acl_node *node);
/* Adds the weights that a node left out to its operands, checks it, and looks them up. */
bool acl_check_with_weights(acl_checker *checker, acl_node *node);
/* Tells of weights that are not at hand, and of tensors in the file that nothing reads. */
void acl_report_on_weights(acl_checker *checker);

/* evaluate.c */

/* Marks the results of a checked node that depend only on shapes and constants, and evaluates them
 * if that is cheap. */
void acl_evaluate_if_cheap(acl_checker *checker, const acl_node *node);
/* Sees to it that a fixed value has its data, because `what` of the node needs it. It is silent if
 * only weights are lacking. */
bool acl_evaluate_for(acl_checker *checker, const acl_node *node, const char *what,
                      acl_location where, acl_value *value);
/* Turns named extents and `from` into numbers. Sizes from data become the trial's, and then the
 * node has a `trial_extent`. */
bool acl_resolve_settings(acl_checker *checker, acl_node *node, const acl_node *source);
/* Likewise gives an operator that is sized by data its operands' data, or else a `trial_extent`. */
bool acl_resolve_sizing_operands(acl_checker *checker, acl_node *node);
/* Gives literals that named no type that of the operand beside them. */
bool acl_adapt_literals(acl_checker *checker, acl_node *node);

/* operand_order.c */

/* If exchanging two of the first `given` operands would make the node valid, adds that to the
 * report's last error. The node's settings must be resolved, and those operands known. */
void acl_suggest_operand_order(const acl_node *node, size_t given, acl_report *report);

#endif
