/* Winograd's F(2,3) and F(4,3): a transform of the input, a pointwise GEMM that has a group for
 * each point of a tile, and a transform back. */

#include <math.h>

#include "backends/opencl/conv/conv.h"

/* With fewer channels or filters, the transforms cost more than the GEMM saves. */
enum { FEWEST_CHANNELS = 16 }; /* the kernels need 8 */

static const char sources[] = "activation conv_common winograd";

bool acl_cl_winograd_suits(const acl_conv_params *params)
{
    const acl_window *window = &params->window;
    for (int i = ACL_HEIGHT; i <= ACL_WIDTH; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return window->spatial_rank == 2 && params->groups == 1 &&
           ACL_MIN(window->channels, params->filters) >= FEWEST_CHANNELS;
}

static int64_t tiles_along(const acl_conv_params *params, int axis, int tile)
{
    return acl_divide_up(params->window.axes[axis].output, tile);
}

acl_cl_conv_gemm acl_cl_winograd_gemm(const acl_conv_params *params, int tile)
{
    const int64_t tiles = params->window.batch * tiles_along(params, ACL_HEIGHT, tile) *
                          tiles_along(params, ACL_WIDTH, tile);
    const int64_t channels = acl_round_up(params->window.channels, 4);
    const int64_t filters = acl_round_up(params->filters, 4), points = tile + 2;
    return (acl_cl_conv_gemm){
        .type = ACL_F32,
        .window = acl_cl_matrix_window(tiles, channels),
        .groups = points * points,
        .channels = channels,
        .filters = filters,
        .x_strides = {channels, tiles * channels},
        .y_strides = {filters, tiles * filters},
        .activation = {ACL_ACTIVATION_NONE, -INFINITY, INFINITY},
    };
}

static void add_weight_transform(acl_cl_launch_plan *plan, acl_cl_conv_gemm *gemm, int tile)
{
    const acl_conv_params *params = plan->node->params;
    const acl_cl_conv_tiling tiling = acl_cl_conv_tiling_of(plan->configuration);
    const int64_t pitch = acl_cl_packed_filters(gemm, tiling);
    const int64_t count = acl_cl_packed_terms(gemm, tiling) * pitch;
    acl_cl_launch *launch = acl_cl_add_weight_packing(plan, sources, "winograd_weights", gemm);
    acl_cl_define(launch, "TILE", tile);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_int(launch, params->window.channels);
    acl_cl_pass_int(launch, params->filters);
    acl_cl_pass_weight_strides(launch, params);
    acl_cl_pass_divisor(launch, pitch);
    acl_cl_spread(plan, launch, count, 1, 1);
}

/* With the arguments that the input's and the output's transforms both start with. */
static acl_cl_launch *start_transform(acl_cl_launch_plan *plan, const acl_cl_conv_gemm *gemm,
                                      int tile, acl_cl_buffer blanks, bool of_input)
{
    const acl_node *node = plan->node;
    const acl_conv_params *params = node->params;
    const acl_window_axis *x = &params->window.axes[ACL_WIDTH];
    const acl_window_axis *y = &params->window.axes[ACL_HEIGHT];
    const acl_cl_conv_strides steps = of_input ? gemm->x_strides : gemm->y_strides;
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, sources, of_input ? "winograd_input" : "winograd_output",
                          acl_node_output(node, 0)->type);
    acl_cl_define(launch, "TILE", tile);
    acl_cl_pass_buffer(launch, of_input ? acl_cl_operand(node, ACL_CONV_X) : gemm->y);
    acl_cl_pass_buffer(launch, of_input ? gemm->x : acl_cl_result(node, 0));
    acl_cl_pass_buffer(launch, blanks);
    acl_cl_pass_int(launch, steps.group);
    acl_cl_pass_divisor(launch, steps.pixel);
    acl_cl_pass_divisor(launch, tiles_along(params, ACL_WIDTH, tile));
    acl_cl_pass_divisor(launch, tiles_along(params, ACL_HEIGHT, tile));
    acl_cl_pass_int(launch, params->window.channels);
    ACL_CL_PASS_INTS(launch, x->input, y->input);
    ACL_CL_PASS_INTS(launch, x->pad_begin, y->pad_begin);
    acl_cl_spread(plan, launch, steps.group, 1, 1);
    return launch;
}

/* Whether a window lies wholly in the padding. */
static bool has_empty_windows(const acl_window *window)
{
    const acl_window_axis *x = &window->axes[ACL_WIDTH], *y = &window->axes[ACL_HEIGHT];
    return ACL_MAX(x->pad_begin, x->pad_end) >= x->kernel ||
           ACL_MAX(y->pad_begin, y->pad_end) >= y->kernel;
}

void acl_cl_compose_winograd(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const int tile = acl_cl_option(plan->configuration, "tile", 2);
    acl_cl_conv_gemm gemm = acl_cl_winograd_gemm(params, tile);
    const int64_t point_bytes = gemm.groups * (int64_t)sizeof(float);
    gemm.x = acl_cl_scratch(plan, gemm.x_strides.group * point_bytes);
    gemm.y = acl_cl_scratch(plan, gemm.y_strides.group * point_bytes);
    const acl_cl_buffer blanks =
        acl_cl_scratch(plan, gemm.window.batch * (int64_t)sizeof(uint32_t));
    add_weight_transform(plan, &gemm, tile);
    acl_cl_pass_int(start_transform(plan, &gemm, tile, blanks, true),
                    has_empty_windows(&params->window));
    acl_cl_add_conv_gemm(plan, &gemm);

    acl_cl_launch *output = start_transform(plan, &gemm, tile, blanks, false);
    acl_cl_pass_int(output, params->filters);
    acl_cl_pass_int(output, params->window.axes[ACL_WIDTH].output);
    acl_cl_pass_int(output, params->window.axes[ACL_HEIGHT].output);
    acl_cl_pass_buffer(output, acl_cl_operand(node, ACL_CONV_BIAS));
    acl_cl_pass_buffer(output, acl_cl_operand(node, ACL_CONV_RESIDUAL));
    acl_cl_pass_activation(output, params->activation);
    acl_cl_pass_buffer(output, acl_cl_operand(node, ACL_CONV_X));
    acl_cl_pass_buffer(output, acl_cl_operand(node, ACL_CONV_WEIGHT));
    acl_cl_pass_weight_strides(output, params);
}
