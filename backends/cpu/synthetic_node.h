/* Lets an algorithm have another prepare a part of its work, on weights that it has rearranged. */

#ifndef ACL_BACKENDS_CPU_SYNTHETIC_NODE_H
#define ACL_BACKENDS_CPU_SYNTHETIC_NODE_H

#include "backends/cpu/work.h"

/* A node of f32 with a layer's four operands, of which only the weights are a constant. It has
 * `params`, but neither settings nor shapes. */
const acl_node *acl_cpu_synthetic_node(acl_arena *arena, const acl_op *op, const void *params,
                                       const float *weights);

/* Runs the kernel of a stand-in, which has packed its weights. `bias` may be NULL. */
void acl_cpu_run_synthetic(const acl_kernel *kernel, const float *x, const float *bias, void *y,
                           void *scratch, acl_pool *pool);

#endif
