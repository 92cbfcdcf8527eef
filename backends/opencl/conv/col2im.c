/* col2im. */

#include "backends/opencl/common/arguments.h"

static const char *refusal(const acl_node *node)
{
    return acl_cl_unless_window_fits(node->params);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const int64_t count = acl_desc_count(acl_node_output(node, 0));
    acl_cl_launch *launch = acl_cl_add_pixel_launch(plan, "window col2im", "col2im", 1);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_desc_count(acl_node_input(node, 0)) > 0);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_window_axes(launch, node->params);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(col2im, refusal, NULL, compose);
