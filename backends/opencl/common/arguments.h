/* Walks, by which a kernel finds the element of a tensor that belongs to an index; see
 * kernels/walk.cl. */

#ifndef ACL_BACKENDS_OPENCL_COMMON_ARGUMENTS_H
#define ACL_BACKENDS_OPENCL_COMMON_ARGUMENTS_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/broadcast.h"

/* The index counts through `shape`, whose outermost axis comes first. */
typedef struct acl_cl_walk {
    int rank;
    int64_t shape[ACL_MAX_RANK], strides[ACL_MAX_RANK];
} acl_cl_walk;

acl_cl_walk acl_cl_walk_of(int rank, const int64_t *shape, const int64_t *strides);
void acl_cl_pass_walk(acl_cl_launch *launch, acl_cl_walk walk);
/* An operand's buffer, and then its walk through the result. */
void acl_cl_pass_broadcast(acl_cl_launch *launch, const acl_node *node,
                           const acl_broadcast *broadcast, size_t operand);

/* Passes the first result and its count, and gives each item four of its elements. */
void acl_cl_spread_fours(const acl_cl_launch_plan *recipe, acl_cl_launch *launch);

#endif
