/* The fused groups of the cpu, each of which runs as one step:
 *
 *   inverted residual    a depthwise convolution, perhaps after another convolution, and perhaps
 *                        before a pointwise one or the means of its channels
 *   squeeze-and-excite   its end: the product with a gate for each channel, and the pointwise
 *                        convolution after that
 *   chain                elementwise nodes of one shape
 *
 * Each gives the same bits on any number of threads. */

#ifndef ACL_BACKENDS_CPU_FUSED_GROUPS_H
#define ACL_BACKENDS_CPU_FUSED_GROUPS_H

#include "backend/fused_group.h"
#include "backends/cpu/conv/sliding.h"

/* The back end's `find_group`, among nodes of the kernels' type. */
size_t acl_cpu_find_group(const acl_cpu_kernels *kernels, const acl_node *first,
                          const acl_readers *readers, const acl_target *target,
                          const acl_node **members);
/* Whether a group still can be run as one, at other shapes, be that worth while or not. */
bool acl_cpu_can_run_group(const acl_cpu_kernels *kernels, const acl_fused_group *group);
acl_cpu_algorithm acl_cpu_fused_group;

/* Any but the depthwise convolution may be NULL, and one of the last two is. */
typedef struct acl_inverted_residual {
    const acl_node *expansion, *depthwise, *projection, *mean;
} acl_inverted_residual;

/* Whether to take in the convolution before the depthwise one, and the pointwise one after it. */
bool acl_expansion_is_worth_fusing(const acl_cpu_kernels *kernels, const acl_target *target,
                                   const acl_conv_params *expansion);
bool acl_projection_is_worth_fusing(const acl_cpu_kernels *kernels, const acl_target *target,
                                    const acl_inverted_residual *nodes,
                                    const acl_conv_params *projection);

acl_cpu_algorithm acl_cpu_inverted_residual;

/* Which operand of a multiplication is a gate for the other, [batch, 1.., channels]; or -1. */
int acl_gate_operand(const acl_node *multiplication);
acl_cpu_algorithm acl_cpu_squeeze_excite;

/* `is_barred` says which nodes are better left to another group. */
size_t acl_find_chain(const acl_node *first, const acl_readers *readers, const acl_node **members,
                      bool (*is_barred)(const void *context, const acl_node *node),
                      const void *context);
bool acl_is_chain(const acl_fused_group *group);
bool acl_chain_works_in_place(const acl_fused_group *group);
bool acl_can_run_chain(const acl_fused_group *group);
acl_cpu_algorithm acl_cpu_chain;

#endif
