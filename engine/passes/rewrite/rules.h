/* Rewriting: the same results from fewer steps, whatever the back end. */

#ifndef ACL_PASSES_REWRITE_RULES_H
#define ACL_PASSES_REWRITE_RULES_H

#include "ops/common/activation.h"
#include "passes/rewrite/editor.h"

/* A rule looks at one node and at what leads up to it. If it applies, it leaves the nodes that now
 * give those results from the same place on, and returns true. */
typedef bool acl_rule(acl_editor *editor, acl_node *node);

/* Folds constants, applies the rules below, and drops what no output needs. */
void acl_simplify(acl_editor *editor);
/* The same with a choice of rules, in the order in which they are tried. */
void acl_simplify_by(acl_editor *editor, acl_rule *const *chosen, size_t count);

/* domains.c: when the domains of operands are checked; see graph/domain.h. */

/* Keeps a node from failing a run that has no use for its results: because nothing reads them, or
 * because a `where` with one condition takes its other arm. Unless `enabled`, no node fails one. */
void acl_predicate_domains(acl_editor *editor, bool enabled);

/* Checks the domain of a node, if it has one for an operand that is a constant. */
bool acl_check_constant_domain(const acl_node *node, acl_report *report);

/* fold_batch_norm.c: into the weights and bias of a convolution or dense layer. */
acl_rule acl_fold_batch_norm;
acl_rule acl_fold_channel_arithmetic; /* a constant for each channel, added or multiplied */

/* duplicates.c: of nodes that give the same at every size, the first serves for all. */
void acl_drop_duplicates(acl_editor *editor);

/* siblings.c: dense layers on one input become one. */
acl_rule acl_recognise_glu;  /* a gate and what it multiplies */
acl_rule acl_pack_heads;     /* an attention's query, key and value */
acl_rule acl_merge_siblings; /* any others, with a split after them */

/* fuse.c */

/* Has a product read a constant matrix itself, and not its transpose, before that is folded. */
void acl_untranspose_weights(acl_editor *editor);

acl_rule acl_matmul_as_layer; /* a matmul with a constant matrix is a dense layer */
acl_rule acl_block_by_units;  /* weights under one scale get a block for each unit */
acl_rule acl_fuse_padding;    /* zeros around a convolution's input */
acl_rule acl_invert_constant; /* sub and div after a layer become add and mul, which fold */
acl_rule acl_fuse_residual;
acl_rule acl_fuse_activation;
acl_rule acl_fuse_output_stage;  /* the cast, scale, bias and residual after gemm_lowp's sums */
acl_rule acl_fuse_quantise_pair; /* dequantize, then quantize */
acl_rule acl_fuse_quantised_clamp;

/* activations.c */
acl_rule acl_recognise_gate, acl_recognise_gelu;

/* idioms.c */
acl_rule acl_recognise_norm, acl_recognise_shuffle, acl_recognise_phase;
acl_rule acl_fuse_affine, acl_factor_gated_sum, acl_skip_expand;
acl_rule acl_skip_rounding; /* casts to f16 and back, beside a norm or a softmax */
acl_rule acl_share_heads;   /* keys and values that are repeated for an attention's heads */

/* rotary.c */
acl_rule acl_recognise_rotary;

/* attention.c */
acl_rule acl_recognise_attention;

/* A float convolution or dense layer that gives an operand to this node alone, and has neither a
 * residual nor an activation yet; or NULL. */
acl_node *acl_open_layer(const acl_editor *editor, const acl_node *node, size_t operand);

#endif
