/* How a network is to be converted: what becomes of each node and of each value. */

#ifndef QUANTIZE_SCHEME_H
#define QUANTIZE_SCHEME_H

#include "ops/common/activation.h"
#include "tools/quantize/network.h"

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
    const acl_activation *curve; /* if nothing else reads it, what it goes through; or NULL */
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

#endif
