/* Pooling over windows, of any type, and global pooling of floats. */

#include <math.h>

#include "backends/opencl/common/arguments.h"
#include "ops/nn/pool.h"
#include "ops/registry.h"

enum {
    BAND_SHIFT = 3, /* a work-group of a global pool reads 8 vectors of a pixel: a cache line */
    PIXELS_PER_ITEM = 8, /* with fewer, more slices do not repay the launch that combines them */
    GROUPS_PER_UNIT = 8, /* so many keep a compute unit busy */
};

static const char *unless_sum_fits(const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const acl_type type = acl_node_input(node, 0)->type;
    const int64_t most_taps = INT32_MAX / (acl_type_highest(type) - acl_type_lowest(type));
    return node->op == &acl_op_avg_pool && acl_window_taps(&params->window) > most_taps
               ? "the sum of so large a window needs more than 32 bits"
               : NULL;
}

static bool is_rare(const acl_node *node)
{
    return node->op == &acl_op_lp_pool ||
           (node->op == &acl_op_max_pool && (acl_node_output(node, ACL_POOL_INDICES) ||
                                             !acl_type_is_float(acl_node_input(node, 0)->type)));
}

static const char *refusal(const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const bool is_quantised = acl_is_quantised(acl_node_input(node, 0));
    if (is_quantised && acl_node_output(node, ACL_POOL_INDICES))
        return "it does not give the indices of quantised maxima";
    const char *why = is_quantised    ? unless_sum_fits(node)
                      : is_rare(node) ? NULL
                                      : acl_cl_unless_floats(node, 1);
    return why ? why : acl_cl_unless_window_fits(&params->window);
}

static void compose_rare(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const acl_desc *result = acl_node_output(node, ACL_POOL_VALUES);
    acl_cl_launch *launch = acl_cl_add_number_launch(plan, "types number window pool_numbers",
                                                     "pool_numbers", result->type);
    acl_cl_define(launch, "LANES", 1);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_POOL_VALUES));
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_POOL_INDICES));
    acl_cl_pass_int(launch, acl_desc_count(result));
    acl_cl_pass_divisor(launch, params->window.channels);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_int(launch, (int64_t)fmin(params->power, INT32_MAX));
    acl_cl_pass_number(launch, result->type, -INFINITY);
    acl_cl_pass_int(launch, params->column_major);
    acl_cl_spread(plan, launch, acl_desc_count(result), 1, 1);
}

static acl_cl_launch *add_pool(acl_cl_launch_plan *plan, const char *kernel, int lanes,
                               acl_cl_buffer from, acl_cl_buffer to)
{
    const acl_op *op = plan->node->op;
    acl_cl_launch *launch = acl_cl_add_pixel_launch(plan, "window pool", kernel, lanes);
    acl_cl_define(launch, "IS_MAX", op == &acl_op_max_pool || op == &acl_op_global_max_pool);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    return launch;
}

static void compose_windows(acl_cl_launch_plan *plan, const acl_node *node)
{
    if (is_rare(node)) {
        compose_rare(plan, node);
        return;
    }
    const acl_pool_params *params = node->params;
    const int lanes = acl_cl_operand_lanes(plan, params->window.channels);
    const int64_t count = acl_desc_count(acl_node_output(node, 0)) / lanes;
    acl_cl_launch *launch =
        add_pool(plan, "pool_windows", lanes, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->window.channels / lanes);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_int(launch, params->count_include_pad);
    acl_cl_spread(plan, launch, count, 1, 1);
}

static void compose_quantised(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_pool_params *params = node->params;
    acl_cl_launch *launch = acl_cl_add_quantised_pixel_launch(
        plan, ACL_CL_QUANTISED "window quantised_pool", "pool_quantised", acl_cl_operand(node, 0),
        acl_cl_result(node, 0), acl_node_output(node, 0), params->window.channels);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_int(launch, node->op == &acl_op_max_pool);
    acl_cl_pass_int(launch, acl_cl_lowest_steps(acl_node_input(node, 0)));
    acl_cl_pass_int(launch, params->count_include_pad);
}

/* How the work-groups of a global pool divide the channels. */
typedef struct banding {
    int lanes, shift;
    int64_t vectors, bands, group;
} banding;

static banding banding_of(const acl_cl_launch_plan *plan, const acl_window *window)
{
    banding made = {.lanes = acl_cl_operand_lanes(plan, window->channels),
                    .group = acl_cl_option(plan->configuration, "group", 1)};
    made.vectors = window->channels / made.lanes;
    while (made.shift < BAND_SHIFT && 1 << made.shift < ACL_MIN(made.vectors, made.group))
        made.shift++;
    made.bands = acl_divide_up(made.vectors, 1 << made.shift);
    return made;
}

static void add_image_pass(acl_cl_launch_plan *plan, const acl_window *window, acl_cl_buffer from,
                           int64_t pixels, acl_cl_buffer to, int64_t slices)
{
    const banding split = banding_of(plan, window);
    acl_cl_launch *launch = add_pool(plan, "pool_images", split.lanes, from, to);
    acl_cl_pass_int(launch, pixels);
    acl_cl_pass_int(launch, split.vectors);
    acl_cl_pass_int(launch, split.shift);
    acl_cl_pass_divisor(launch, split.bands);
    acl_cl_pass_divisor(launch, slices);
    acl_cl_pass_int(launch, from.kind == ACL_CL_SCRATCH);
    acl_cl_pass_float(launch, (double)acl_window_inputs(window));
    acl_cl_tile(launch, split.group, 1, window->batch * slices * split.bands, 1, 1);
}

static void compose_images(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const banding split = banding_of(plan, window);
    const int64_t pixels = acl_window_inputs(window);
    const int64_t wanted = (int64_t)plan->gpu->compute_units * GROUPS_PER_UNIT;
    const int64_t slices = ACL_MIN(wanted / (window->batch * split.bands),
                                   pixels / (PIXELS_PER_ITEM * (split.group >> split.shift)));
    const acl_cl_buffer x = acl_cl_operand(node, 0), y = acl_cl_result(node, 0);
    if (slices <= 2) {
        add_image_pass(plan, window, x, pixels, y, 1);
        return;
    }
    const acl_cl_buffer totals =
        acl_cl_scratch(plan, window->batch * slices * window->channels * sizeof(float));
    add_image_pass(plan, window, x, pixels, totals, slices);
    add_image_pass(plan, window, totals, slices, y, 1);
}

ACL_CL_ALGORITHM(pool, refusal, NULL, compose_windows);
ACL_CL_ALGORITHM(global_pool, refusal, NULL, compose_images);
ACL_CL_ALGORITHM(quantised_pool, refusal, NULL, compose_quantised);
