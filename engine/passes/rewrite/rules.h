/* The simplifying rules. Each looks at one node and at what leads up to it. If it applies, it
 * leaves the nodes that now give those results from the same place on, and returns true. */

#ifndef ACL_PASSES_REWRITE_RULES_H
#define ACL_PASSES_REWRITE_RULES_H

#include "ops/common/activation.h"
#include "passes/rewrite/editor.h"

typedef bool acl_rule(acl_editor *editor, acl_node *node);

/* fold.c: into the weights and bias of a convolution or dense layer. */
acl_rule acl_fold_batch_norm;
acl_rule acl_fold_channel_arithmetic; /* a constant for each channel, added or multiplied */

/* fuse.c */
acl_rule acl_matmul_as_layer; /* a product with a constant matrix is a dense layer */
acl_rule acl_fuse_padding;    /* zeros around a convolution's input */
acl_rule acl_invert_constant; /* sub and div after a layer become add and mul, which fold */
acl_rule acl_fuse_residual;
acl_rule acl_fuse_activation;

/* fuse_quantised.c */
acl_rule acl_fuse_quantise_pair; /* dequantize, then quantize */
acl_rule acl_fuse_quantised_clamp;

/* curves.c */
acl_rule acl_recognise_gate, acl_recognise_gelu;

/* idioms.c */
acl_rule acl_recognise_layer_norm, acl_recognise_shuffle;
acl_rule acl_fuse_affine, acl_factor_gated_sum;

/* attention.c */
acl_rule acl_recognise_attention;

/* A float convolution or dense layer that gives an operand to this node alone, and has neither a
 * residual nor an activation yet; or NULL. */
acl_node *acl_open_layer(const acl_editor *editor, const acl_node *node, size_t operand);
/* Has the node before `node`, which applies `activation`, end in that instead, if it can. */
bool acl_absorb_activation(acl_editor *editor, acl_node *node, acl_activation activation);

#endif
