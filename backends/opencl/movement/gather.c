/* gather, of any type. */

#include "ops/tensor/gather.h"

#include "backends/opencl/movement/copy.h"

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_gather_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    const int64_t inner_bytes = params->inner * (int64_t)acl_type_size(result->type);
    const int64_t cell = acl_cl_cell_within(ACL_CL_WIDEST_CELL, inner_bytes);
    const int64_t count = acl_desc_bytes(result) / cell;
    acl_cl_launch *launch = acl_cl_add_cell_launch(recipe, "cell gather", "gather", cell);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GATHER_X));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GATHER_INDICES));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, inner_bytes / cell);
    acl_cl_pass_divisor(launch, params->picks);
    acl_cl_pass_int(launch, params->extent);
    acl_cl_pass_int(launch, acl_node_input(node, ACL_GATHER_INDICES)->type == ACL_I64);
    acl_cl_spread(recipe, launch, count, 1, 1);
}

const acl_cl_algorithm acl_cl_algorithm_gather = {NULL, NULL, compose};
