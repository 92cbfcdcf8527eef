/* Pooling over windows, and over whole images. */

#include "ops/nn/pool.h"

#include "backends/opencl/pool/pixels.h"
#include "ops/registry.h"

enum {
    BAND_SHIFT = 3,      /* a group of a global pool reads 8 vectors of a pixel: a cache line */
    PIXELS_PER_ITEM = 8, /* with fewer, more slices do not repay the launch that joins them */
    GROUPS_PER_UNIT = 8, /* so many keep a compute unit busy */
};

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_pool_params *params = node->params;
    if (acl_node_output(node, ACL_POOL_INDICES))
        return "it does not give the indices of maxima";
    const char *why = acl_cl_unless_floats(node, 1);
    return why ? why : acl_cl_unless_window_fits(&params->window);
}

static acl_cl_launch *add_pool(acl_cl_launch_plan *recipe, const char *kernel, int lanes,
                               acl_cl_buffer from, acl_cl_buffer to)
{
    const acl_op *op = recipe->node->op;
    acl_cl_launch *launch = acl_cl_add_pixel_launch(recipe, "window pool", kernel, lanes);
    acl_cl_define(launch, "IS_MAX", op == &acl_op_max_pool || op == &acl_op_global_max_pool);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    return launch;
}

static void compose_windows(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const int lanes = acl_cl_lanes_for(params->window.channels);
    const int64_t count = acl_desc_count(acl_node_output(node, 0)) / lanes;
    acl_cl_launch *launch =
        add_pool(recipe, "pool_windows", lanes, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->window.channels / lanes);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_int(launch, params->count_include_pad);
    acl_cl_spread(recipe, launch, count, 1, 1);
}

/* How the groups of a global pool divide the channels. */
typedef struct banding {
    int lanes, shift;
    int64_t vectors, bands, group;
} banding;

static banding banding_of(const acl_cl_launch_plan *recipe, const acl_window *window)
{
    banding made = {.lanes = acl_cl_lanes_for(window->channels),
                    .group = acl_cl_option(recipe->configuration, "group", 1)};
    made.vectors = window->channels / made.lanes;
    while (made.shift < BAND_SHIFT && 1 << made.shift < ACL_MIN(made.vectors, made.group))
        made.shift++;
    made.bands = acl_divide_up(made.vectors, 1 << made.shift);
    return made;
}

static void add_image_pass(acl_cl_launch_plan *recipe, const acl_window *window, acl_cl_buffer from,
                           int64_t pixels, acl_cl_buffer to, int64_t slices)
{
    const banding split = banding_of(recipe, window);
    acl_cl_launch *launch = add_pool(recipe, "pool_images", split.lanes, from, to);
    acl_cl_pass_int(launch, pixels);
    acl_cl_pass_int(launch, split.vectors);
    acl_cl_pass_int(launch, split.shift);
    acl_cl_pass_divisor(launch, split.bands);
    acl_cl_pass_divisor(launch, slices);
    acl_cl_pass_int(launch, from.kind == ACL_CL_SCRATCH);
    acl_cl_pass_float(launch, (double)acl_window_inputs(window));
    acl_cl_tile(launch, (size_t[]){(size_t)(window->batch * slices * split.bands), 1, 1},
                (size_t[]){(size_t)split.group, 1, 1});
}

static void compose_images(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const banding split = banding_of(recipe, window);
    const int64_t pixels = acl_window_inputs(window);
    const int64_t wanted = (int64_t)recipe->gpu->compute_units * GROUPS_PER_UNIT;
    const int64_t slices = ACL_MIN(wanted / (window->batch * split.bands),
                                   pixels / (PIXELS_PER_ITEM * (split.group >> split.shift)));
    const acl_cl_buffer x = acl_cl_operand(node, 0), y = acl_cl_result(node, 0);
    if (slices <= 2) {
        add_image_pass(recipe, window, x, pixels, y, 1);
        return;
    }
    const acl_cl_buffer totals =
        acl_cl_scratch(recipe, window->batch * slices * window->channels * sizeof(float));
    add_image_pass(recipe, window, x, pixels, totals, slices);
    add_image_pass(recipe, window, totals, slices, y, 1);
}

const acl_cl_algorithm acl_cl_algorithm_pool = {refusal, NULL, compose_windows};
const acl_cl_algorithm acl_cl_algorithm_global_pool = {refusal, NULL, compose_images};
