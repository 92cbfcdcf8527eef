/* Pooling: the maximum, the mean or the norm of each window, channel by channel. */

#include "ops/nn/pool.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

enum { ROW_MAJOR, COLUMN_MAJOR };
static const char *const storage_order_words[] = {"row_major", "column_major", NULL};

static const acl_operand max_operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_TYPE_BIT(ACL_I8) | ACL_TYPE_BIT(ACL_U8) | ACL_QUANTISED_TYPES,
     ACL_LAID_OUT, "A batch, channels, and one to three spatial axes."},
    {0},
};

static const acl_operand average_operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "A batch, channels, and one to three spatial axes."},
    {0},
};

static const acl_operand norm_operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels, and one to three spatial axes."},
    {0},
};

static const acl_operand global_operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "A batch, channels, and one or more spatial axes."},
    {0},
};

/* clang-format off */
#define POOL_ATTRIBUTES                                                                            \
    {"kernel", ACL_INTS, ACL_REQUIRED | ACL_POSITIVE, NULL, "One extent, or one for each axis."},  \
    {"stride", ACL_INTS, ACL_POSITIVE, NULL,                                                       \
     "One step, or one for each axis. By default, the kernel."},                                   \
    ACL_WINDOW_ATTRIBUTES,                                                                         \
    {"ceil_mode", ACL_FLAG, 0, "false",                                                            \
     "Keeps a last window that overhangs the end, unless it would start in the padding."}
/* clang-format on */

static const acl_attribute max_attributes[] = {
    POOL_ATTRIBUTES,
    {"storage_order", ACL_CHOICE, 0, "row_major",
     "Whether the last spatial axis or the first runs fastest in the indices.",
     storage_order_words},
    {0},
};

static const acl_attribute average_attributes[] = {
    POOL_ATTRIBUTES,
    {"count_include_pad", ACL_FLAG, 0, "false", "Whether the padding counts, as zeros."},
    {"count_overhang", ACL_FLAG, 0, "false",
     "Whether what `ceil_mode`'s last window overhangs is padding too."},
    {0},
};

static const acl_attribute norm_attributes[] = {
    POOL_ATTRIBUTES,
    {"p", ACL_INT, ACL_POSITIVE, "2", "The norm's power."},
    {0},
};

static const acl_attribute global_attributes[] = {ACL_LAYOUT_ATTRIBUTE, {0}};

static void pad_the_overhang(acl_window *window)
{
    for (acl_window_axis *axis = window->axes; axis < window->axes + ACL_WINDOW_AXES; axis++) {
        const int64_t last =
            (axis->output - 1) * axis->stride + (axis->kernel - 1) * axis->dilation;
        axis->pad_end = ACL_MAX(axis->pad_end, last + 1 - axis->pad_begin - axis->input);
    }
}

static bool infer_sliding(acl_node *node, acl_report *report)
{
    acl_pool_params params = {
        .column_major =
            node->op == &acl_op_max_pool && acl_node_choice(node, "storage_order") == COLUMN_MAJOR,
        .count_include_pad =
            node->op == &acl_op_avg_pool && acl_node_flag(node, "count_include_pad"),
        .power = node->op == &acl_op_lp_pool ? (double)acl_node_int(node, "p") : 0,
    };
    acl_ints kernel = acl_node_ints(node, "kernel");
    acl_ints stride = acl_node_has(node, "stride") ? acl_node_ints(node, "stride") : kernel;
    if (!acl_window_infer(node, kernel, stride, acl_node_flag(node, "ceil_mode"), &params.window,
                          report))
        return false;
    if (node->op == &acl_op_avg_pool && acl_node_flag(node, "count_overhang"))
        pad_the_overhang(&params.window);
    ACL_SET_PARAMS(node, params);

    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_type type = i == ACL_POOL_INDICES ? ACL_I64 : acl_node_input(node, 0)->type;
        *acl_node_output(node, i) = acl_window_result(&params.window, type, params.window.channels);
    }
    return acl_infer_encoding(node, report);
}

static bool infer_global(acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 3, ACL_MAX_RANK, report))
        return false;
    const acl_desc *x = acl_node_input(node, 0);
    int first = acl_node_channels_last(node) ? 1 : 2;
    int end = first + x->rank - 2;
    int64_t positions = acl_desc_span(x, first, end);
    if (positions == 0)
        return acl_reject_operand(report, node, 0,
                                  "%s has an empty spatial axis, so there is nothing to %s",
                                  acl_operand_phrase(node, 0).text,
                                  node->op == &acl_op_global_avg_pool ? "average" : "compare");

    const acl_window_axis unit = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    acl_window window = {
        .spatial_rank = 1,
        .channels_last = acl_node_channels_last(node),
        .batch = x->shape[0],
        .channels = x->shape[acl_node_channel_axis(node)],
        .axes = {unit, unit, unit},
    };
    window.axes[ACL_WIDTH].input = window.axes[ACL_WIDTH].kernel = positions;
    acl_pool_params params = {.window = window};
    ACL_SET_PARAMS(node, params);

    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    for (int axis = first; axis < end; axis++)
        result->shape[axis] = 1;
    return acl_infer_encoding(node, report);
}

/* One element of the result, and the window that it comes from. */
typedef struct cell {
    int64_t image, channel;
    int64_t index; /* in the result */
    acl_placement placement;
} cell;

/* A quantised element comes in steps from its zero point. */
static double load_tap(const acl_node *node, const acl_data *data, const cell *at,
                       const acl_tap *tap)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    int64_t index = acl_window_index(window, window->channels, acl_window_inputs(window), at->image,
                                     at->channel, tap->position);
    const acl_desc *x = acl_node_input(node, 0);
    return acl_is_quantised(x) ? acl_load_steps(x, data->inputs[0], index)
                               : acl_load(x, data->inputs[0], index);
}

/* What the second result of max_pool says of an input position. */
static int64_t reported_index(const acl_pool_params *params, const cell *at, int64_t position)
{
    const acl_window *window = &params->window;
    int64_t index = position;
    if (params->column_major) {
        index = 0;
        for (int axis = ACL_WINDOW_AXES - 1; axis >= 0; axis--) {
            index = index * window->axes[axis].input + position % window->axes[axis].input;
            position /= window->axes[axis].input;
        }
    }
    return (at->image * window->channels + at->channel) * acl_window_inputs(window) + index;
}

static void store_maximum(const acl_node *node, const acl_data *data, const cell *at)
{
    const acl_pool_params *params = node->params;
    double maximum = -INFINITY;
    int64_t position = -1;
    acl_tap tap;
    for (bool more = acl_tap_first(&params->window, &at->placement, &tap); more && !isnan(maximum);
         more = acl_tap_next(&params->window, &at->placement, &tap)) {
        double value = load_tap(node, data, at, &tap);
        if (position < 0 || value > maximum || isnan(value)) {
            maximum = value;
            position = tap.position;
        }
    }

    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    if (acl_is_quantised(x))
        acl_store_recoded(
            x, position < 0 ? acl_type_lowest(x->type) : (int64_t)maximum + x->quant.zero_points[0],
            result, data->outputs[ACL_POOL_VALUES], at->index);
    else
        acl_store(result, data->outputs[ACL_POOL_VALUES], at->index, maximum);
    if (acl_node_output(node, ACL_POOL_INDICES))
        acl_store_integer(ACL_I64, data->outputs[ACL_POOL_INDICES], at->index,
                          position < 0 ? -1 : reported_index(params, at, position));
}

static void store_average(const acl_node *node, const acl_data *data, const cell *at)
{
    const acl_pool_params *params = node->params;
    const acl_placement *placement = &at->placement;
    double sum = 0;
    acl_tap tap;
    for (bool more = acl_tap_first(&params->window, placement, &tap); more;
         more = acl_tap_next(&params->window, placement, &tap))
        sum += load_tap(node, data, at, &tap);

    double count = 1;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        count *=
            (double)(params->count_include_pad ? placement->padded_taps[axis]
                                               : placement->end[axis] - placement->first[axis]);
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    if (acl_is_quantised(x))
        acl_store_steps(result, data->outputs[0], at->index,
                        (float)sum * acl_mean_multiplier(x, result, count));
    else
        acl_store(result, data->outputs[0], at->index, count > 0 ? sum / count : 0);
}

static void store_norm(const acl_node *node, const acl_data *data, const cell *at)
{
    const acl_pool_params *params = node->params;
    double sum = 0;
    acl_tap tap;
    for (bool more = acl_tap_first(&params->window, &at->placement, &tap); more;
         more = acl_tap_next(&params->window, &at->placement, &tap))
        sum += pow(fabs(load_tap(node, data, at, &tap)), params->power);
    acl_store(acl_node_output(node, 0), data->outputs[0], at->index, pow(sum, 1 / params->power));
}

typedef struct pooling {
    void (*store)(const acl_node *node, const acl_data *data, const cell *at);
} pooling;

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    int64_t positions = acl_window_outputs(window);
    for (int64_t image = 0; image < window->batch; image++) {
        for (int64_t position = 0; position < positions; position++) {
            cell at = {.image = image, .placement = acl_window_place(window, position)};
            for (; at.channel < window->channels; at.channel++) {
                at.index = acl_window_index(window, window->channels, positions, image, at.channel,
                                            position);
                ((const pooling *)node->op->variant)->store(node, data, &at);
            }
        }
    }
}

static double window_size(const acl_node *node)
{
    const acl_window_axis *axes = ((const acl_pool_params *)node->params)->window.axes;
    return (double)axes[0].kernel * (double)axes[1].kernel * (double)axes[2].kernel;
}

static bool has_no_indices(const acl_node *node)
{
    return node->outputs.count == 1;
}

#define POOL(word, store, traits, text, ...)                                                       \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .flags = ACL_OP_SPATIAL | (traits),                                                        \
        .variant = &(const pooling){store},                                                        \
        .reference = reference,                                                                    \
        .permute = acl_permute_spatial,                                                            \
        __VA_ARGS__,                                                                               \
    }
#define SLIDING                                                                                    \
    .validate = acl_window_validate, .infer = infer_sliding, .reads_per_result = window_size
#define GLOBAL .operands = global_operands, .attributes = global_attributes, .infer = infer_global

POOL(max_pool, store_maximum, ACL_OP_MOVES_DATA,
     "The largest element of each window. A second result, of i64, says where the first such "
     "element is in the flattened input, taken channels-first whatever `layout` is.",
     SLIDING, .operands = max_operands, .attributes = max_attributes, .results = 2,
     .selects = has_no_indices);
POOL(avg_pool, store_average, ACL_OP_REQUANTISES, "The mean of each window.", SLIDING,
     .operands = average_operands, .attributes = average_attributes);
POOL(lp_pool, store_norm, 0, "The p-norm of each window.", SLIDING, .operands = norm_operands,
     .attributes = norm_attributes);
POOL(global_max_pool, store_maximum, ACL_OP_MOVES_DATA,
     "The largest element of each channel. The spatial axes stay, with extents of 1.", GLOBAL);
POOL(global_avg_pool, store_average, ACL_OP_REQUANTISES,
     "The mean of each channel. The spatial axes stay, with extents of 1.", GLOBAL);
