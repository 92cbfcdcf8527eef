/* det, by Gaussian elimination with partial pivoting. */

#include "backends/opencl/common/arguments.h"

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t order = x->shape[x->rank - 1], count = acl_desc_count(acl_node_output(node, 0));
    const int64_t group = acl_cl_option(plan->configuration, "group", 1);
    int64_t lanes = 1;
    while (lanes < ACL_MIN(order - 1, group))
        lanes *= 2;
    acl_cl_launch *launch = acl_cl_add_launch(plan, "det", "det", x->type);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(
        launch, acl_cl_scratch(plan, (uint64_t)acl_desc_count(x) * acl_cl_number_size(x->type)));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_int(launch, order);
    acl_cl_pass_int(launch, lanes);
    acl_cl_tile(launch, group, 1, acl_divide_up(count, group / lanes), 1, 1);
}

/* A work-item goes down a column twice in each step. */
static double extra_cost(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_desc *x = acl_node_input(node, 0);
    return (double)acl_desc_span(x, x->rank - 2, x->rank) * ACL_CL_SERIAL_STEP_SECONDS;
}

ACL_CL_ALGORITHM_WITH_COST(det, NULL, NULL, compose, NULL, extra_cost);
