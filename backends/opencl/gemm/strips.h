/* Which dense layers and tables read their weights in strips. */

#ifndef ACL_BACKENDS_OPENCL_GEMM_STRIPS_H
#define ACL_BACKENDS_OPENCL_GEMM_STRIPS_H

#include "backends/opencl/runtime/launch_plan.h"

/* It takes the place of their operator's own. */
extern const acl_cl_algorithm acl_cl_algorithm_strips;

/* For any node, and a context that may lack a pool. The layout has no units if the node is to read
 * no strips. */
acl_strip_layout acl_cl_choose_strips(const acl_prepare_context *context, const acl_node *node);
/* At most how many bytes any node needs for one of its values. It reads no data. */
uint64_t acl_cl_bytes_held(const acl_node *node, const acl_value *value);
/* For a node that reads strips. */
acl_value *acl_cl_strip_weights(const acl_node *node, int *unit_axis);

#endif
