/* Passes walks, numbers, quantisation parameters and windows to kernels. */

#include "backends/opencl/common/arguments.h"

/* ---- Walks ---- */

/* The `walk` of walk.cl. */
typedef struct kernel_walk {
    int32_t inner_axes, outer_stride, step, in_fours;
    acl_cl_divisor extents[ACL_MAX_RANK - 1];
    int32_t strides[ACL_MAX_RANK];
} kernel_walk;

_Static_assert(ACL_MAX_RANK == 8, "walk.cl has room for 7 inner axes");

/* Axes of extent 1 are dropped and neighbours are merged, since each costs a division. */
acl_cl_walk acl_cl_walk_of(int rank, const int64_t *shape, const int64_t *strides)
{
    acl_cl_walk walk = {.shape = {1}};
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 1)
            continue;
        if (walk.rank > 0 && walk.strides[walk.rank - 1] == strides[axis] * shape[axis])
            walk.shape[walk.rank - 1] *= shape[axis];
        else
            walk.shape[walk.rank++] = shape[axis];
        walk.strides[walk.rank - 1] = strides[axis];
    }
    walk.rank = ACL_MAX(walk.rank, 1);
    return walk;
}

void acl_cl_pass_walk(acl_cl_launch *launch, acl_cl_walk walk)
{
    const int last = walk.rank - 1;
    kernel_walk packed = {
        .inner_axes = last,
        .outer_stride = (int32_t)walk.strides[0],
        .step = (int32_t)walk.strides[last],
        .in_fours = last == 0 || walk.shape[last] % 4 == 0,
    };
    for (int i = 0; i < last; i++) {
        packed.extents[i] = acl_cl_divisor_of(walk.shape[last - i]);
        packed.strides[i] = (int32_t)walk.strides[last - i];
    }
    acl_cl_pass_bytes(launch, &packed, sizeof packed);
}

void acl_cl_pass_broadcast(acl_cl_launch *launch, const acl_node *node,
                           const acl_broadcast *broadcast, size_t operand)
{
    acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_walk(
        launch, acl_cl_walk_of(broadcast->rank, broadcast->shape, broadcast->strides[operand]));
}

void acl_cl_spread_fours(const acl_cl_launch_plan *plan, acl_cl_launch *launch)
{
    const int64_t count = acl_desc_count(acl_node_output(plan->node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(plan->node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, acl_divide_up(count, 4), 1, 1);
}

/* ---- Numbers ---- */

acl_cl_launch *acl_cl_add_number_launch(acl_cl_launch_plan *plan, const char *sources,
                                        const char *kernel, acl_type type)
{
    const bool is_float = acl_type_is_float(type);
    acl_cl_launch *launch = acl_cl_add_launch(plan, sources, kernel, is_float ? type : ACL_F32);
    if (!is_float)
        acl_cl_define(launch, "IS_INTEGER", true);
    acl_cl_pass_int(launch, type);
    return launch;
}

void acl_cl_pass_number(acl_cl_launch *launch, acl_type type, double value)
{
    if (acl_type_is_float(type)) {
        acl_cl_pass_real(launch, value);
        return;
    }
    const int64_t lowest = acl_type_lowest(type), highest = acl_type_highest(type);
    const int64_t whole = value <= (double)lowest    ? lowest
                          : value >= (double)highest ? highest
                                                     : (int64_t)value;
    acl_cl_pass_bytes(launch, &whole, sizeof whole);
}

/* ---- Quantised tensors ---- */

typedef struct requantisation {
    acl_cl_rounding rule;
    int32_t bytes;
    float scale;
    int32_t recodes;
} requantisation;

acl_cl_rounding acl_cl_rounding_of(acl_rounding rounding)
{
    return (acl_cl_rounding){rounding.zero_point, (float)(rounding.low - rounding.zero_point),
                             (float)(rounding.high - rounding.zero_point)};
}

void acl_cl_pass_encoding(acl_cl_launch *launch, const acl_desc *desc)
{
    const acl_cl_encoding passed = {desc->type, desc->quant.zero_points[0], desc->quant.scales[0]};
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
}

void acl_cl_pass_requantisation(acl_cl_launch *launch, const acl_desc *x, const acl_desc *result,
                                acl_rounding rounding)
{
    const requantisation passed = {acl_cl_rounding_of(rounding),
                                   (int32_t)acl_type_size(result->type), result->quant.scales[0],
                                   !acl_same_encoding(x, result)};
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
}

void acl_cl_pass_quantised_io(acl_cl_launch *launch, const acl_node *node, size_t operand,
                              acl_cl_buffer from, acl_cl_buffer to)
{
    const acl_desc *x = acl_node_input(node, operand), *result = acl_node_output(node, 0);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_encoding(launch, x);
    acl_cl_pass_requantisation(launch, x, result, acl_plain_rounding(result));
    acl_cl_pass_buffer(launch, to);
}

void acl_cl_pass_range(acl_cl_launch *launch, acl_type type)
{
    const int64_t lowest = acl_type_is_float(type) ? 0 : acl_type_lowest(type);
    const int64_t highest = acl_type_is_float(type) ? 0 : acl_type_highest(type);
    acl_cl_pass_bytes(launch, &lowest, sizeof lowest);
    acl_cl_pass_bytes(launch, &highest, sizeof highest);
}

/* ---- Windows ---- */

enum { LONGEST_REACH = 1 << 27 };

typedef struct window_axis {
    acl_cl_divisor output;
    int32_t input, kernel, stride, dilation, pad_begin, pad_end, unused[2];
} window_axis;

/* Most come from a layer's weights, by way of nodes that keep them. */
static bool channels_may_vary(const acl_value *value)
{
    for (; value->shape_varies; value = acl_node_value(value->producer, 0)) {
        const unsigned flags = value->producer ? value->producer->op->flags : 0;
        if (flags & ACL_OP_LAYER)
            return acl_node_value(value->producer, 1)->shape_varies;
        if (!(flags & (ACL_OP_SPATIAL | ACL_OP_ELEMENTWISE)))
            return true;
    }
    return false;
}

int acl_cl_operand_lanes(const acl_cl_launch_plan *plan, int64_t channels)
{
    return plan->is_general && channels_may_vary(acl_node_value(plan->node, 0))
               ? 1
               : acl_cl_lanes_for(channels);
}

acl_cl_launch *acl_cl_add_pixel_launch(acl_cl_launch_plan *plan, const char *sources,
                                       const char *kernel, int lanes)
{
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, sources, kernel, acl_node_output(plan->node, 0)->type);
    acl_cl_define(launch, "LANES", lanes);
    return launch;
}

void acl_cl_pass_window_axes(acl_cl_launch *launch, const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        const window_axis passed = {
            .output = acl_cl_divisor_of(axis->output),
            .input = (int32_t)axis->input,
            .kernel = (int32_t)axis->kernel,
            .stride = (int32_t)axis->stride,
            .dilation = (int32_t)axis->dilation,
            .pad_begin = (int32_t)axis->pad_begin,
            .pad_end = (int32_t)axis->pad_end,
        };
        acl_cl_pass_bytes(launch, &passed, sizeof passed);
    }
}

const char *acl_cl_unless_window_fits(const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel > LONGEST_REACH / axis->dilation || axis->stride > LONGEST_REACH ||
            axis->pad_begin > LONGEST_REACH || axis->pad_end > LONGEST_REACH)
            return "the window reaches too far for the device";
    }
    return NULL;
}

acl_cl_launch *acl_cl_add_quantised_pixel_launch(acl_cl_launch_plan *plan, const char *sources,
                                                 const char *kernel, acl_cl_buffer from,
                                                 acl_cl_buffer to, const acl_desc *result,
                                                 int64_t channels)
{
    const int64_t fours = acl_divide_up(channels, 4);
    const int64_t items = acl_desc_count(result) / channels * fours;
    acl_cl_launch *launch = acl_cl_add_launch(plan, sources, kernel, ACL_F32);
    acl_cl_define(launch, "LANES", 4);
    acl_cl_pass_quantised_io(launch, plan->node, 0, from, to);
    acl_cl_pass_int(launch, items);
    acl_cl_pass_divisor(launch, fours);
    acl_cl_pass_int(launch, channels);
    acl_cl_spread(plan, launch, items, 1, 1);
    return launch;
}

acl_window acl_cl_matrix_window(int64_t rows, int64_t channels)
{
    const acl_window_axis unit = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    return (acl_window){.batch = rows, .channels = channels, .axes = {unit, unit, unit}};
}
