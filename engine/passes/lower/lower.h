/* Lowering: the passes that fit a simplified graph to its back ends. runtime/plan.c gives the
 * order. */

#ifndef ACL_PASSES_LOWER_LOWER_H
#define ACL_PASSES_LOWER_LOWER_H

#include "backend/backend.h"
#include "passes/rewrite/editor.h"

/* ---- select.c: a back end for each node, and the reason for it ------------------------------- */

/* What each visit to the device must save, beyond its transfers. */
#define ACL_LEAST_SAVING_SECONDS 200e-6

typedef struct acl_selection {
    const acl_backend *cpu, *device;
    const acl_backend *reference; /* runs whatever those refuse */
    const char *named; /* the back end that is to get all it supports; NULL to go by cost */
    bool fallback;
    const acl_target *target;
    const char *why_no_device; /* if the target has none */
} acl_selection;

/* Whether its pin, or else the caller, asks for the reference back end. */
bool acl_is_left_to_reference(const acl_node *node, const acl_selection *selection);

/* Sets each node's `backend` and `reason`. Views get none. */
bool acl_select(acl_graph *graph, const acl_selection *selection, acl_report *report);

/* The node with a back end that makes a value's bytes, past any views; or NULL. */
const acl_node *acl_maker_of(const acl_value *value);
/* For a node that a later pass adds: the named back end, if that made its operand or there is no
 * fallback; or else `preferred` if that is tuned and can run it; or else the host. */
const acl_backend *acl_select_for(const acl_node *node, const acl_backend *preferred,
                                  const acl_selection *selection);
/* Unless the selection allows fallback, rejects each node of a lowered graph that is not where it
 * was asked to be. */
void acl_forbid_fallback(const acl_graph *graph, const acl_selection *selection,
                         acl_report *report);

/* ---- layout.c -------------------------------------------------------------------------------- */

typedef struct acl_mapped_value {
    /* It has the same elements, perhaps in the other float type. If it was fused away, it is the
     * result of no node in the graph. */
    const acl_value *value;
    int axes[ACL_MAX_RANK]; /* its axis i is axis axes[i] of the value as it was written */
} acl_mapped_value;

/* Where each value of a checked graph is to be found in the graph that runs. An edit never changes
 * what a value means: a fused node takes over the result of its last part. Only layout and
 * narrowing put other values in its place, and they record that here. */
typedef struct acl_value_map {
    acl_mapped_value *of; /* by the id of the checked value */
    size_t count;
} acl_value_map;

/* Makes tensors channels-last inside the tuned back ends, with transposes only where they cannot
 * cancel. The nodes must have their back ends. The graph's inputs and outputs keep their layouts.
 * So do the states of `source`, unless they grow. `dry` is as for an editor. */
void acl_lay_out(acl_graph *graph, const acl_graph *source, const acl_selection *selection,
                 bool dry, acl_value_map value_map, acl_report *report);

/* ---- precision.c ----------------------------------------------------------------------------- */

/* Turns f16 nodes into f32 ones, in a graph from which no node has been removed. Inputs and outputs
 * keep their types, and so do the results of written casts. The casts that it adds serve their
 * neighbours. */
void acl_widen(acl_editor *editor, const acl_selection *selection);

/* For an f32 constant with data. A mask's -1e9 would become infinity, and an epsilon of 1e-12 zero.
 */
bool acl_fits_in_f16(const acl_value *constant);

/* Keeps tensors in f16 between the nodes that gain by it, in a graph that is laid out. Inputs and
 * outputs keep their types, and a node stays as it is if its back end refuses it in f16, or if f16
 * cannot hold one of its small constants. Unless f16 is `asked` for, only what was written in f16
 * and is on the device returns to it. Asking changes nothing that is quantised further on. */
void acl_narrow_to_f16(acl_graph *graph, const acl_selection *selection, bool asked, bool dry,
                       acl_value_map value_map, acl_report *report);

/* ---- fuse.c: fusion after layout ------------------------------------------------------------- */

/* Fuses layers with the nodes that a transpose, now cancelled, had parted them from. */
void acl_fuse_after_layout(acl_graph *graph, bool dry, acl_report *report);

/* Makes one `zip` of a concat of two, its channel shuffle, and the split or slices of that. */
void acl_zip_shuffles(acl_graph *graph, const acl_map *known_to_vary, acl_report *report);

/* Finds the tables that a dense layer multiplies too, so that they are packed once. */
void acl_find_tied_weights(acl_graph *graph);

/* Makes the fused groups that back ends ask for, once layouts and types are settled; see
 * backend/fused_group.h. */
void acl_fuse_groups(acl_graph *graph, const acl_target *target);

/* ---- transfer.c: copies between the host and the device -------------------------------------- */

/* No graph can name it. Its result's `on_device` tells the direction, and the runtime runs it. */
extern const acl_op acl_op_transfer;

/* Sets each value's `on_device`, and each result's `varies`: its step reads only constants and what
 * follows from shapes, so it is taken once after each reshape. Inputs and outputs are on the host,
 * and so are constants, of which a device's kernels take their own copies. Each value crosses at
 * most once. */
void acl_add_transfers(acl_graph *graph, const acl_backend *device);

#endif
