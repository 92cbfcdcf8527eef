/* The nodes that the cpu runs as one step:
 *
 *   a block              [a convolution,] a depthwise one [, a pointwise one or the channels'
 * means] a gated projection   a product with a factor for each channel, and a pointwise convolution
 *
 * Squeeze-and-excite lies across the two. Each gives the same bits on any number of threads. */

#ifndef ACL_BACKENDS_CPU_FUSED_GROUPS_H
#define ACL_BACKENDS_CPU_FUSED_GROUPS_H

#include "backend/fused_group.h"
#include "backends/cpu/algorithms.h"

size_t acl_cpu_find_group(const acl_node *first, const acl_readers *readers,
                          const acl_target *target, const acl_node **members);
acl_kernel acl_cpu_fused_group(const acl_prepare_context *context, const acl_node *node);

acl_cpu_algorithm acl_cpu_block;
acl_cpu_algorithm acl_cpu_gated_projection;

/* Which operand of a multiplication is a gate for the other, [batch, 1.., channels]; or -1. */
int acl_gate_operand(const acl_node *multiplication);

#endif
