/* grid_sample, over one to three spatial axes. */

#include "ops/image/grid_sample.h"
#include "backends/opencl/runtime/launch_plan.h"

enum { MOST_AXES = 3, CHANNELS_PER_ITEM = 4 /* as in grid_sample.cl */ };

_Static_assert(ACL_GRID_REFLECTION == 2, "grid_sample.cl lists the paddings");

static const char *refusal(const acl_node *node)
{
    const acl_grid_sample_params *params = node->params;
    return params->spatial_rank > MOST_AXES ? "it has no kernel for more than 3 spatial axes"
                                            : acl_cl_unless_all_reals(node);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_grid_sample_params *params = node->params;
    const acl_desc *x = acl_node_input(node, ACL_GRID_X);
    const int64_t bundles = acl_divide_up(params->channels, CHANNELS_PER_ITEM);
    const int64_t count = params->batch * bundles * params->points;
    int64_t extents[4] = {1, 1, 1, params->channels};
    for (int i = 0; i < params->spatial_rank; i++)
        extents[i] = x->shape[x->rank - 1 - i];

    acl_cl_launch *launch = acl_cl_add_launch(plan, "grid_sample", "grid_sample", x->type);
    acl_cl_define(launch, "AXES", params->spatial_rank);
    acl_cl_define(launch, "TAPS",
                  params->mode == ACL_INTERPOLATE_NEAREST ? 1
                  : params->mode == ACL_INTERPOLATE_CUBIC ? 4
                                                          : 2);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GRID_X));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GRID_POINTS));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->points);
    acl_cl_pass_divisor(launch, bundles);
    acl_cl_pass_ints(launch, extents, ACL_COUNT(extents));
    acl_cl_pass_int(launch, params->padding);
    acl_cl_pass_int(launch, params->align_corners);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(grid_sample, refusal, NULL, compose);
