/* Rotary embedding. */

#include "ops/nn/rotary.h"
#include "backends/opencl/common/arguments.h"

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_rotary_params *params = node->params;
    const acl_desc *x = acl_node_input(node, ACL_ROTARY_X);
    const acl_broadcast *rows = &params->rows;
    acl_cl_launch *launch = acl_cl_add_launch(plan, "walk rotary", "rotary", x->type);
    for (size_t i = ACL_ROTARY_X; i <= ACL_ROTARY_SINES; i++)
        acl_cl_pass_buffer(launch, acl_cl_operand(node, i));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_walk(launch,
                     acl_cl_walk_of(rows->rank, rows->shape, rows->strides[ACL_ROTARY_COSINES]));
    acl_cl_pass_int(launch, acl_desc_count(x));
    acl_cl_pass_divisor(launch, params->size);
    acl_cl_pass_int(launch, params->pairs);
    acl_cl_pass_int(launch, params->interleaved);
    acl_cl_spread(plan, launch, acl_desc_count(x), 1, 1);
}

ACL_CL_ALGORITHM(rotary, acl_cl_unless_all_reals, NULL, compose);
