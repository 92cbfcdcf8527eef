/* The host's side of kernels/rounding.cl and kernels/steps.cl. */

#ifndef ACL_BACKENDS_OPENCL_ELEMENTWISE_STEPS_H
#define ACL_BACKENDS_OPENCL_ELEMENTWISE_STEPS_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/quant/quantised.h"

/* What a program needs before a file that uses steps.cl. */
#define ACL_CL_STEPS "walk types rounding divide quantised "

typedef struct acl_cl_rounding {
    int32_t zero_point;
    float low, high;
} acl_cl_rounding;

typedef struct acl_cl_encoding {
    int32_t type, zero_point;
    float scale;
} acl_cl_encoding;

acl_cl_rounding acl_cl_rounding_of(acl_rounding rounding);

void acl_cl_pass_encoding(acl_cl_launch *launch, const acl_desc *desc);
/* The `outcome` of a result that is made from x. */
void acl_cl_pass_outcome(acl_cl_launch *launch, const acl_desc *x, const acl_desc *result,
                         acl_rounding rounding);
/* The four arguments with which most kernels start: a buffer with an operand's encoding, and the
 * outcome of the first result, without an activation, and its buffer. */
void acl_cl_pass_ends(acl_cl_launch *launch, const acl_node *node, size_t operand,
                      acl_cl_buffer from, acl_cl_buffer to);

/* The least integer of a tensor's type, in steps from its zero point. */
static inline int64_t acl_cl_lowest_steps(const acl_desc *desc)
{
    return acl_type_lowest(desc->type) - desc->quant.zero_points[0];
}

#endif
