/* Pooling and resizing of quantised tensors. */

#include "backends/opencl/pool/pixels.h"

#include "backends/opencl/elementwise/steps.h"
#include "backends/opencl/movement/resize.h"
#include "ops/nn/pool.h"
#include "ops/registry.h"

/* As in kernels/quantised_pixels.cl. */
enum { KEEP_FLOATS, ROUND, RECODE };

enum { MOST_BETWEEN_PASSES = 1 << 28 };

/* With the arguments that both kernels start with, for a result that ends in these channels. */
static acl_cl_launch *add_launch(acl_cl_launch_plan *recipe, const char *kernel, acl_cl_buffer from,
                                 acl_cl_buffer to, const acl_desc *result, int64_t channels)
{
    const int64_t fours = acl_divide_up(channels, 4);
    const int64_t items = acl_desc_count(result) / channels * fours;
    acl_cl_launch *launch =
        acl_cl_add_launch(recipe, ACL_CL_STEPS "window quantised_pool", kernel, ACL_F32);
    acl_cl_define(launch, "LANES", 4);
    acl_cl_pass_ends(launch, recipe->node, 0, from, to);
    acl_cl_pass_int(launch, items);
    acl_cl_pass_divisor(launch, fours);
    acl_cl_pass_int(launch, channels);
    acl_cl_spread(recipe, launch, items, 1, 1);
    return launch;
}

static const char *unless_pool(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_pool_params *params = node->params;
    const acl_type type = acl_node_input(node, 0)->type;
    if (acl_node_output(node, ACL_POOL_INDICES))
        return "it does not give the indices of maxima";
    if (node->op == &acl_op_avg_pool &&
        acl_window_taps(&params->window) >
            INT32_MAX / (acl_type_highest(type) - acl_type_lowest(type)))
        return "the sum of so large a window needs more than 32 bits";
    return acl_cl_unless_window_fits(&params->window);
}

static void compose_pool(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_pool_params *params = node->params;
    acl_cl_launch *launch =
        add_launch(recipe, "pool_steps", acl_cl_operand(node, 0), acl_cl_result(node, 0),
                   acl_node_output(node, 0), params->window.channels);
    acl_cl_pass_window_axes(launch, &params->window);
    acl_cl_pass_int(launch, node->op == &acl_op_max_pool);
    acl_cl_pass_int(launch, acl_cl_lowest_steps(acl_node_input(node, 0)));
    acl_cl_pass_int(launch, params->count_include_pad);
}

static const char *unless_resize(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_resize_params *params = node->params;
    double count = (double)acl_desc_count(acl_node_input(node, 0));
    for (int i = params->rank - 1; i > 0 && count > 0; i--) {
        count *= (double)params->axes[i].output / (double)params->axes[i].input;
        if (count > MOST_BETWEEN_PASSES)
            return "what lies between its passes would be too large for the device";
    }
    return acl_cl_unless_resize_terms(params);
}

static int changing_axis_before(const acl_resize_params *params, int end)
{
    for (int i = end - 1; i >= 0; i--)
        if (params->axes[i].changes)
            return i;
    return ACL_CL_NO_AXIS;
}

/* The rounding rule has the last axis summed first. */
static void compose_resize(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_resize_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const bool copies = acl_cl_resize_only_copies(params);
    if (copies && acl_same_encoding(x, result)) {
        acl_cl_algorithm_resize.compose(recipe, node);
        return;
    }
    acl_desc made = *x;
    acl_cl_buffer from = acl_cl_operand(node, 0);
    int next = changing_axis_before(params, params->rank);
    do {
        const int columns = next;
        int rows = changing_axis_before(params, columns);
        if (rows != ACL_CL_NO_AXIS &&
            params->axes[rows].taps * params->axes[columns].taps > ACL_CL_MOST_JOINT_TAPS)
            rows = ACL_CL_NO_AXIS;
        const int first = rows == ACL_CL_NO_AXIS ? columns : rows;
        for (int i = ACL_MAX(first, 0); i <= columns; i++)
            made.shape[i] = params->axes[i].output;
        next = changing_axis_before(params, first);

        const bool is_last = next == ACL_CL_NO_AXIS;
        const acl_cl_buffer to =
            is_last ? acl_cl_result(node, 0)
                    : acl_cl_scratch(recipe, acl_desc_count(&made) * sizeof(float));
        acl_cl_launch *launch = add_launch(recipe, "blend_steps", from, to, &made,
                                           acl_desc_span(&made, columns + 1, made.rank));
        acl_cl_pass_divisor(launch, acl_desc_span(&made, rows + 1, columns));
        acl_cl_pass_resize_axis(recipe, launch, rows);
        acl_cl_pass_resize_axis(recipe, launch, columns);
        acl_cl_pass_int(launch, from.kind == ACL_CL_SCRATCH);
        acl_cl_pass_int(launch, !is_last ? KEEP_FLOATS : copies ? RECODE : ROUND);
        acl_cl_pass_float(launch, acl_step_ratio(x, result));
        from = to;
    } while (next != ACL_CL_NO_AXIS);
}

const acl_cl_algorithm acl_cl_algorithm_quantised_pool = {unless_pool, NULL, compose_pool};
const acl_cl_algorithm acl_cl_algorithm_quantised_resize = {unless_resize, NULL, compose_resize};
