/* Depthwise convolution of bytes, with sums of 32 bits. */

#include "backends/opencl/gemm/int8_gemm.h"
#include "backends/opencl/movement/copy.h"
#include "backends/opencl/pool/pixels.h"
#include "ops/nn/conv.h"

enum {
    TALL = 4,             /* pixels to an item, where there are enough */
    ITEMS_PER_UNIT = 512, /* with fewer, a smaller tile hides more of the memory's latency */
};

static int64_t pixels_of(const acl_conv_params *params)
{
    return params->window.batch * acl_window_outputs(&params->window);
}

static int64_t item_count(const acl_conv_params *params, int rows)
{
    return acl_divide_up(pixels_of(params), rows) * acl_divide_up(params->filters, 4);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const bool is_large = !gpu->is_cpu && item_count(node->params, TALL) >=
                                              (int64_t)gpu->compute_units * ITEMS_PER_UNIT;
    const int rows[] = {is_large ? TALL : 1, is_large ? 1 : TALL};
    for (size_t i = 0; i < ACL_COUNT(rows); i++)
        acl_cl_lowp_propose_groups(proposals, gpu,
                                   acl_phrase_of("depthwise rows=%d", rows[i]).text);
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    acl_strided_params by_tap = {0};
    acl_strided_add(&by_tap, acl_window_taps(&params->window), params->tap_stride);
    acl_strided_add(&by_tap, params->filters, params->filter_stride);
    const acl_cl_buffer weights = acl_cl_rearranged(recipe, ACL_LOWP_B, &by_tap);

    const int rows = acl_cl_option(recipe->configuration, "rows", 1);
    acl_cl_launch *launch = acl_cl_add_launch(
        recipe, "window taps rounding int8_common lowp_stage int8_depthwise", "depthwise", ACL_F32);
    acl_cl_define(launch, "ROWS", rows);
    acl_cl_define(launch, "LANES", 4);
    acl_cl_define(launch, "IN_FOURS", params->filters == params->groups && params->groups % 4 == 0);
    acl_cl_roll_on_processors(recipe, launch);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, acl_cl_lowp_zero_points(recipe, ACL_LOWP_A));
    acl_cl_pass_int(launch, acl_cl_lowp_storage(node, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, weights);
    acl_cl_pass_buffer(launch, acl_cl_lowp_zero_points(recipe, ACL_LOWP_B));
    acl_cl_pass_int(launch, acl_cl_lowp_storage(node, ACL_LOWP_B));
    acl_cl_pass_int(launch, acl_cl_lowp_zero_point_step(node));
    acl_cl_pass_int(launch, item_count(params, rows));
    acl_cl_pass_int(launch, pixels_of(params));
    acl_cl_pass_int(launch, params->groups);
    acl_cl_pass_int(launch, params->filters);
    acl_cl_pass_divisor(launch, acl_divide_up(params->filters, 4));
    acl_cl_pass_divisor(launch, params->filters / params->groups);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_lowp_stage(recipe, launch);
    acl_cl_spread(recipe, launch, item_count(params, rows), 1, 1);
}

const acl_cl_algorithm acl_cl_algorithm_lowp_depthwise = {NULL, propose, compose};
