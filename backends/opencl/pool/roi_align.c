/* roi_align and roi_pool. */

#include "ops/image/roi_align.h"
#include "backends/opencl/common/arguments.h"
#include "ops/registry.h"

static const char *refusal(const acl_node *node)
{
    return acl_cl_unless_floats(node, ACL_ROI_IMAGES);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_roi_align_params *params = node->params;
    const int lanes = acl_cl_operand_lanes(plan, params->channels);
    const int64_t count = acl_desc_count(acl_node_output(node, 0)) / lanes;
    acl_cl_launch *launch =
        acl_cl_add_pixel_launch(plan, ACL_CL_QUANTISED "window roi_align", "pool_regions", lanes);
    acl_cl_define(launch, "IS_ALIGNED", node->op == &acl_op_roi_align);
    acl_cl_define(launch, "IS_MAX", params->is_max);
    for (size_t i = ACL_ROI_X; i <= ACL_ROI_IMAGES; i++)
        acl_cl_pass_buffer(launch, acl_cl_operand(node, i));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->channels / lanes);
    for (int axis = 0; axis < 2; axis++) {
        acl_cl_pass_int(launch, params->extents[axis]);
        acl_cl_pass_divisor(launch, params->size[axis]);
    }
    acl_cl_pass_int(launch, params->images);
    acl_cl_pass_int(launch, acl_node_input(node, ACL_ROI_IMAGES)->type == ACL_I64);
    acl_cl_pass_int(launch, params->samples);
    acl_cl_pass_float(launch, params->scale);
    acl_cl_pass_int(launch, params->half_pixel);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(roi_align, refusal, NULL, compose);
