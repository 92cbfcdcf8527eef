/* Which convolutions a block takes in, and how it is cut up for the threads and the caches. */

#ifndef ACL_BACKENDS_CPU_FUSED_INVERTED_RESIDUAL_PLAN_H
#define ACL_BACKENDS_CPU_FUSED_INVERTED_RESIDUAL_PLAN_H

#include "backends/cpu/conv/sliding.h"

/* Any but the depthwise convolution may be NULL, and one of the last two is. */
typedef struct acl_block_nodes {
    const acl_node *expansion, *depthwise, *projection, *mean;
} acl_block_nodes;

/* Whether to take in the convolution before the depthwise one, and the pointwise one after it. */
bool acl_block_gains_by_expanding(const acl_cpu_kernels *kernels, const acl_target *target,
                                  const acl_conv_params *expansion);
bool acl_block_gains_by_projecting(const acl_cpu_kernels *kernels, const acl_target *target,
                                   const acl_block_nodes *nodes, const acl_conv_params *projection);

typedef struct acl_block_cuts {
    size_t slice_width, slices;
    size_t row_parts, slice_parts; /* the tasks of one image */
    size_t band_rows;              /* of the depthwise result, at most */
    size_t ring_rows;              /* of its input under a band */
    bool has_one_band;             /* in each task, so that its slices can share one ring */
} acl_block_cuts;

acl_block_cuts acl_block_cuts_for(const acl_cpu_kernels *kernels, const acl_target *target,
                                  const acl_block_nodes *nodes);

#endif
