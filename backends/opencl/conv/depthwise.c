/* Depthwise convolution: each filter reads one channel. */

#include "backends/opencl/movement/copy.h"
#include "backends/opencl/pool/pixels.h"
#include "ops/nn/conv.h"

enum {
    LARGEST_SIDE = 7,
    ITEMS_PER_UNIT = 512, /* with fewer, a smaller tile hides more of the memory's latency */
};

/* The output pixels of one item. */
typedef struct tile {
    int rows, columns;
} tile;

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_conv_params *params = node->params;
    const char *why = acl_cl_unless_floats(node, ACL_CONV_RESIDUAL + 1);
    return why ? why : acl_cl_unless_window_fits(&params->window);
}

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

/* Tall tiles reread the fewest rows, since a group shares its columns through the cache. Wide ones
 * keep fewer weights in registers, which a large window needs. Phones have few registers. */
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

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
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

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    acl_strided_params by_tap = {0};
    acl_strided_add(&by_tap, acl_window_taps(window), params->tap_stride);
    acl_strided_add(&by_tap, params->filters, params->filter_stride);
    const acl_cl_buffer weights = acl_cl_rearranged(recipe, ACL_CONV_WEIGHT, &by_tap);

    const bool is_tiled = acl_cl_option(recipe->configuration, "rows", 0) > 0;
    const tile each = {acl_cl_option(recipe->configuration, "rows", 1),
                       acl_cl_option(recipe->configuration, "columns", 1)};
    const int lanes = lanes_of(params);
    acl_cl_launch *launch =
        acl_cl_add_pixel_launch(recipe, "activation window depthwise",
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
    acl_cl_spread(recipe, launch, item_count(params, each), 1, 1);
}

const acl_cl_algorithm acl_cl_algorithm_depthwise = {refusal, propose, compose};
