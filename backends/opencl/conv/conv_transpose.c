/* Transposed convolution, phase by phase. */

#include "ops/nn/conv.h"

#include "backends/opencl/conv/conv.h"
#include "backends/opencl/movement/copy.h"

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    (void)node;
    acl_cl_propose_groups(proposals, gpu, "phases pixels=4");
    acl_cl_propose_groups(proposals, gpu, "phases pixels=8");
}

static acl_cl_buffer weights_by_tap(acl_cl_launch_plan *plan, const acl_conv_params *params)
{
    const int64_t channels = params->window.channels / params->groups;
    acl_strided_params order = {0};
    acl_strided_add(&order, acl_window_taps(&params->window), params->tap_stride);
    acl_strided_add(&order, channels, params->channel_stride);
    acl_strided_add(&order, params->groups, channels * params->channel_stride);
    acl_strided_add(&order, params->filters / params->groups, params->filter_stride);
    return acl_cl_rearranged(plan, ACL_CONV_WEIGHT, &order);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    const acl_window_axis *width = &window->axes[ACL_WIDTH];
    const int64_t group_channels = window->channels / params->groups;
    const int64_t group_filters = params->filters / params->groups;
    const int lanes = acl_cl_lanes_for(group_filters);
    const int pixels = acl_cl_option(plan->configuration, "pixels", 1);
    const int64_t phases = ACL_MIN(width->stride, width->output);
    const int64_t tiles = acl_divide_up(width->output, width->stride * pixels);
    const int64_t count =
        acl_desc_count(acl_node_output(node, 0)) / lanes / width->output * phases * tiles;

    const acl_cl_buffer weights = weights_by_tap(plan, params);
    acl_cl_launch *launch =
        acl_cl_add_pixel_launch(plan, "activation window conv_transpose", "conv_transpose", lanes);
    acl_cl_define(launch, "PIXELS", pixels);
    acl_cl_define(launch, "RUN", group_channels % 4 == 0 ? 4 : 1);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_X));
    acl_cl_pass_buffer(launch, weights);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_BIAS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_RESIDUAL));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->filters / lanes);
    acl_cl_pass_divisor(launch, tiles);
    acl_cl_pass_divisor(launch, phases);
    acl_cl_pass_window_axes(launch, window);
    acl_cl_pass_divisor(launch, group_filters / lanes);
    acl_cl_pass_int(launch, group_channels);
    acl_cl_pass_int(launch, window->channels);
    acl_cl_pass_activation(launch, params->activation);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(conv_transpose, acl_cl_unless_float_window, propose, compose);
