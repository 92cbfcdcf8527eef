/* Depthwise convolution, in which each filter reads one channel: of floats, and of int8. */

#include "backends/opencl/conv/conv.h"
#include "backends/opencl/gemm/int8_gemm.h"
#include "backends/opencl/movement/copy.h"

enum {
    LARGEST_SIDE = 7,
    TALL = 4,             /* int8 pixels to a work-item, where there are enough */
    ITEMS_PER_UNIT = 512, /* with fewer, a smaller tile hides more of the memory's latency */
};

/* The output pixels of one work-item. */
typedef struct tile {
    int rows, columns;
} tile;

static int lanes_of(const acl_conv_params *params)
{
    return params->filters == params->groups ? acl_cl_lanes_for(params->filters) : 1;
}

static bool suits_tiles(const acl_conv_params *params)
{
    const acl_window_axis *height = &params->window.axes[ACL_HEIGHT];
    const acl_window_axis *width = &params->window.axes[ACL_WIDTH];
    return params->filters == params->groups && params->window.spatial_rank == 2 &&
           height->kernel == width->kernel && width->kernel % 2 == 1 && width->kernel >= 3 &&
           width->kernel <= LARGEST_SIDE && height->stride == width->stride && width->stride <= 2 &&
           height->dilation == 1 && width->dilation == 1;
}

static int64_t item_count(const acl_conv_params *params, tile each)
{
    const acl_window *window = &params->window;
    return window->batch * window->axes[ACL_DEPTH].output *
           acl_divide_up(window->axes[ACL_HEIGHT].output, each.rows) *
           acl_divide_up(window->axes[ACL_WIDTH].output, each.columns) *
           (params->filters / lanes_of(params));
}

/* Tall tiles reread the fewest rows, since a work-group shares its columns through the cache. Wide
 * ones keep fewer weights in registers, which a large window needs. Phones have few registers. */
static tile best_tile(const acl_conv_params *params, const acl_gpu *gpu)
{
    const acl_window_axis *width = &params->window.axes[ACL_WIDTH];
    const int64_t enough = (int64_t)gpu->compute_units * ITEMS_PER_UNIT;
    const tile large = width->kernel == 3 ? (tile){4, 2} : (tile){2, 4}, medium = {2, 2};
    if (gpu->local_is_fast && width->stride == 1 && item_count(params, large) >= enough)
        return large;
    return item_count(params, medium) >= enough ? medium : (tile){1, 1};
}

static void propose_tile(tile each, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    acl_cl_propose_groups(
        proposals, gpu,
        acl_phrase_of("depthwise rows=%d columns=%d", each.rows, each.columns).text);
}

void acl_cl_propose_depthwise(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    static const tile tiles[] = {{2, 2}, {4, 2}, {2, 4}, {4, 1}, {2, 1}, {1, 1}};
    const acl_conv_params *params = node->params;
    if (suits_tiles(params)) {
        const tile best = best_tile(params, gpu);
        propose_tile(best, gpu, proposals);
        for (size_t i = 0; i < ACL_COUNT(tiles); i++)
            if (tiles[i].rows != best.rows || tiles[i].columns != best.columns)
                propose_tile(tiles[i], gpu, proposals);
    }
    acl_cl_propose_groups(proposals, gpu, "depthwise");
}

/* Packs the weights as [tap][filter]. */
static acl_cl_buffer weights_by_tap(acl_cl_launch_plan *plan, const acl_conv_params *params)
{
    acl_strided_params by_tap = {0};
    acl_strided_add(&by_tap, acl_window_taps(&params->window), params->tap_stride);
    acl_strided_add(&by_tap, params->filters, params->filter_stride);
    return acl_cl_rearranged(plan, ACL_CONV_WEIGHT, &by_tap);
}

void acl_cl_compose_depthwise(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    const acl_cl_buffer weights = weights_by_tap(plan, params);

    const bool is_tiled = acl_cl_option(plan->configuration, "rows", 0) > 0;
    const tile each = {acl_cl_option(plan->configuration, "rows", 1),
                       acl_cl_option(plan->configuration, "columns", 1)};
    const int lanes = lanes_of(params);
    acl_cl_launch *launch =
        acl_cl_add_pixel_launch(plan, "activation window depthwise",
                                is_tiled ? "depthwise_tiles" : "depthwise_windows", lanes);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_X));
    acl_cl_pass_buffer(launch, weights);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_BIAS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CONV_RESIDUAL));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, item_count(params, each));
    acl_cl_pass_divisor(launch, params->filters / lanes);
    acl_cl_pass_window_axes(launch, window);
    acl_cl_pass_activation(launch, params->activation);
    if (is_tiled) {
        acl_cl_define(launch, "SIDE", window->axes[ACL_WIDTH].kernel);
        acl_cl_define(launch, "STRIDE", window->axes[ACL_WIDTH].stride);
        acl_cl_define(launch, "ROWS", each.rows);
        acl_cl_define(launch, "COLUMNS", each.columns);
        acl_cl_pass_divisor(launch, acl_divide_up(window->axes[ACL_WIDTH].output, each.columns));
        acl_cl_pass_divisor(launch, acl_divide_up(window->axes[ACL_HEIGHT].output, each.rows));
    } else {
        acl_cl_pass_divisor(launch, params->filters / params->groups);
    }
    acl_cl_spread(plan, launch, item_count(params, each), 1, 1);
}

/* ---- int8, with sums of 32 bits ---- */

static int64_t pixels_of(const acl_conv_params *params)
{
    return params->window.batch * acl_window_outputs(&params->window);
}

static int64_t int8_item_count(const acl_conv_params *params, int rows)
{
    return acl_divide_up(pixels_of(params), rows) * acl_divide_up(params->filters, 4);
}

void acl_cl_propose_int8_depthwise(const acl_node *node, const acl_gpu *gpu,
                                   acl_cl_proposals *proposals)
{
    const bool is_large = !gpu->is_cpu && int8_item_count(node->params, TALL) >=
                                              (int64_t)gpu->compute_units * ITEMS_PER_UNIT;
    const int rows[] = {is_large ? TALL : 1, is_large ? 1 : TALL};
    for (size_t i = 0; i < ACL_COUNT(rows); i++)
        acl_cl_int8_propose_groups(proposals, gpu,
                                   acl_phrase_of("depthwise rows=%d", rows[i]).text);
}

void acl_cl_compose_int8_depthwise(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_cl_buffer weights = weights_by_tap(plan, params);

    const int rows = acl_cl_option(plan->configuration, "rows", 1);
    acl_cl_launch *launch = acl_cl_add_launch(
        plan, "types quantised window int8_dots int8_stage int8_depthwise", "depthwise", ACL_F32);
    acl_cl_define(launch, "ROWS", rows);
    acl_cl_define(launch, "LANES", 4);
    acl_cl_define(launch, "IN_FOURS", params->filters == params->groups && params->groups % 4 == 0);
    acl_cl_roll_on_processors(plan, launch);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, acl_cl_int8_zero_points(plan, ACL_LOWP_A));
    acl_cl_pass_int(launch, acl_cl_int8_storage(node, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, weights);
    acl_cl_pass_buffer(launch, acl_cl_int8_zero_points(plan, ACL_LOWP_B));
    acl_cl_pass_int(launch, acl_cl_int8_storage(node, ACL_LOWP_B));
    acl_cl_pass_int(launch, acl_cl_int8_zero_point_step(node));
    acl_cl_pass_int(launch, int8_item_count(params, rows));
    acl_cl_pass_int(launch, pixels_of(params));
    acl_cl_pass_int(launch, params->groups);
    acl_cl_pass_int(launch, params->filters);
    acl_cl_pass_divisor(launch, acl_divide_up(params->filters, 4));
    acl_cl_pass_divisor(launch, params->filters / params->groups);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_output_stage(plan, launch);
    acl_cl_spread(plan, launch, int8_item_count(params, rows), 1, 1);
}
