/* A float network, how it is to be converted, and the graphs that follow from that. */

#ifndef QUANTIZE_SCHEME_H
#define QUANTIZE_SCHEME_H

#include "graph/graph.h"
#include "ops/common/activation.h"
#include "passes/validate/validate.h"
#include "tools/common/options.h"

/* Sums of squares: of the exact numbers, and of the errors. */
typedef struct quantize_error {
    double signal, noise;
} quantize_error;

/* ---- The network: names.c, carried.c, simplify.c --------------------------------------------- */

/* What the user knows a node as. */
typedef struct quantize_origin {
    const char *name;
    bool kept; /* --keep-float names it, or a node that was folded into it */
} quantize_origin;

/* The float model as it is converted: simplified, and with each result that needs a scale in the
 * open. */
typedef struct quantize_network {
    const acl_graph *source;
    acl_graph *checked; /* for one set of extents */
    acl_map origins;    /* by the name of each node's first result */
} quantize_network;

/* Gives each node of the model as it was written its origin. It is an error if one of the lists of
 * names, prefixes and patterns in `kept` holds one that no node matches. */
bool quantize_name_nodes(acl_arena *arena, quantize_network *network, cli_words kept,
                         acl_report *report);

/* Puts an opaque node in the checked graph in place of each that only a run can size or choose
 * among: loops, branches on data, sequences, and whatever has a size from data. */
void quantize_hide_dynamic_nodes(const quantize_network *network);
extern const acl_op quantize_op_opaque;

/* For a result that validation worked out at one set of extents, and that a run must work out. */
static inline void quantize_unfix(acl_value *result)
{
    result->fixed = result->varies = result->is_evaluated = result->is_assumed = false;
    result->data = NULL;
}

/* Folds constants and batch norm, fuses clamps, decides conditions and hides dynamic nodes. With
 * `for_integers`, whatever else is fused into a node becomes a node of its own. */
bool quantize_simplify(acl_arena *arena, quantize_network *network, bool for_integers,
                       const acl_validation *validation, acl_report *report);

/* Of a checked node. A node that the user did not write stands for itself. */
quantize_origin quantize_origin_of(const quantize_network *network, const acl_node *node);

/* ---- What becomes of each node and of each value: roles.c ------------------------------------ */

typedef enum quantize_role {
    QUANTIZE_UNCHANGED,
    QUANTIZE_LAYER,    /* conv or fully_connected, with weights for each channel */
    QUANTIZE_COMPUTES, /* on converted operands, and its result has an encoding of its own */
    QUANTIZE_MOVES,    /* it picks or rearranges elements, so its results keep their encoding */
} quantize_role;

typedef struct quantize_value {
    bool wanted; /* some node reads its converted form */
    /* Set by calibration. */
    acl_quantisation quant;
    const acl_activation *activation; /* if nothing else reads it, what it goes through; or NULL */
} quantize_value;

typedef struct quantize_node {
    quantize_role role;
    const double *input_means; /* of a layer, by channel; set by calibration */
} quantize_node;

typedef struct quantize_scheme {
    const quantize_network *network;
    acl_type from, to;      /* f32 to i8, f32 to f16, or f16 to f32 */
    quantize_node *nodes;   /* by the ids in the checked graph */
    quantize_value *values; /* likewise */
} quantize_scheme;

quantize_scheme quantize_choose_roles(acl_arena *arena, const quantize_network *network,
                                      acl_type from, acl_type to);

/* Whether a node that is converted reads the converted form of an operand. A layer's weights and
 * bias are a matter of their own. */
bool quantize_converts_operand(const quantize_scheme *scheme, const acl_node *node, size_t operand);

/* ---- The source graphs that follow from a scheme: rewrite.c ---------------------------------- */

/* The converted model, with the same inputs and outputs. */
acl_graph *quantize_rewrite(acl_arena *arena, const quantize_scheme *scheme);

/* The network as it is. Its outputs are the `count` values of the checked graph in `probes`. */
acl_graph *quantize_probe(acl_arena *arena, const quantize_network *network,
                          const acl_value *const *probes, size_t count);

/* The network as it is, and beside each of `nodes` its converted form, which reads the same
 * operands. The outputs are pairs: each node's exact result, and then the converted one. */
acl_graph *quantize_isolate(acl_arena *arena, const quantize_scheme *scheme,
                            const acl_node_list *nodes);

/* ---- A layer's weights and bias, as integers: weights.c -------------------------------------- */

typedef struct quantize_weights {
    acl_named_tensor weight; /* symmetric i8, with a scale for each output channel */
    acl_named_tensor bias;   /* i32 in steps of the input's scale times that; or f32 */
} quantize_weights;

/* The axis of a checked layer's input that holds its channels. */
int quantize_input_channel_axis(const acl_node *layer);

/* On an input with `input_means` in its channels, rounding the weights shifts each result. The bias
 * makes up for that, so there always is one. An i32 bias leaves room for any sum in 32 bits. */
quantize_weights quantize_layer(acl_arena *arena, const acl_node *layer, float input_scale,
                                const double *input_means, acl_type bias_type);

#endif
