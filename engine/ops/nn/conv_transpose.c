/* Transposed convolution over one to three axes: each input pixel adds a kernel to the result. */

#include "ops/nn/conv.h"

#include <inttypes.h>

#include "base/element.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/nn/conv_rules.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

static const char *const weight_layout_words[] = {"iohw", "ohwi", "hwoi", "ihwo", NULL};

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels, and one to three spatial axes."},
    {"weight", ACL_FLOAT_TYPES, ACL_WEIGHT,
     "[channels, filters / groups, kernel...], or as `weight_layout` says."},
    ACL_LAYER_OPERANDS(ACL_FLOAT_TYPES, ACL_FLOAT_TYPES),
    {0},
};

static const acl_attribute attributes[] = {
    ACL_CONV_SIZE_ATTRIBUTES,
    {"stride", ACL_INTS, ACL_POSITIVE, "1",
     "How far apart neighbouring inputs land: one step, or one for each axis."},
    {"pad", ACL_INTS_OR_CHOICE, ACL_NOT_NEGATIVE, "0",
     "What is cut off the result: one number, one for each axis, or all the begins and then all "
     "the ends. `same` and `same_lower` leave extent * stride, and cut the odd one at the end or "
     "at the beginning; `half` cuts half the dilated kernel on each side; `valid` is 0.",
     acl_pad_words},
    {"output_pad", ACL_INTS, ACL_NOT_NEGATIVE, "0",
     "Lengthens the result at its end: one number, or one for each axis."},
    {"output_shape", ACL_INTS, ACL_POSITIVE, NULL,
     "The result's spatial extents. It overrides the numbers of `pad`: both sides are cut alike, "
     "with the odd one at the beginning unless `pad` is `same`."},
    {"dilation", ACL_INTS, ACL_POSITIVE, "1",
     "The distance between taps: one number, or one for each axis."},
    ACL_LAYOUT_ATTRIBUTE,
    ACL_CONV_GROUPS_ATTRIBUTE,
    {"weight_layout", ACL_CHOICE, 0, "iohw",
     "The axes of the weights: `i` is the channel, `o` the filter and `hw` the kernel.",
     weight_layout_words},
    ACL_LAYER_ATTRIBUTES,
    {0},
};

static acl_weight_axes axes_of_weights(const acl_node *node)
{
    int last = acl_node_input(node, ACL_CONV_X)->rank - 1;
    const acl_weight_axes layouts[] = {{1, 0, 2}, {0, last, 1}, {last - 1, last, 0}, {last, 0, 1}};
    return layouts[acl_node_choice(node, "weight_layout")];
}

static int64_t filters_of_weights(const acl_node *node)
{
    int64_t per_group = acl_node_input(node, ACL_CONV_WEIGHT)->shape[axes_of_weights(node).filter];
    return acl_capped_product(per_group, acl_node_int(node, "groups"));
}

static bool validate_input(const acl_node *node, acl_report *report)
{
    return acl_conv_validate_input(node, report) &&
           acl_window_validate_count(node, "output_pad", false, report) &&
           acl_window_validate_count(node, "output_shape", false, report);
}

static bool validate_weights(const acl_node *node, acl_report *report)
{
    if (!acl_conv_validate_rank(node, report))
        return false;
    const acl_desc *weight = acl_node_input(node, ACL_CONV_WEIGHT);
    acl_phrase x_phrase = acl_operand_phrase(node, ACL_CONV_X);
    acl_phrase weight_phrase = acl_operand_phrase(node, ACL_CONV_WEIGHT);

    int axis = axes_of_weights(node).channel;
    if (weight->shape[axis] != acl_conv_channels(node))
        return acl_reject_operand(
            report, node, ACL_CONV_WEIGHT,
            "the weights %s take %s (on their axis %d), but %s has %" PRId64 "%s",
            weight_phrase.text, acl_count_phrase(weight->shape[axis], "channel").text, axis,
            x_phrase.text, acl_conv_channels(node), acl_layer_order_hint(node));
    if (acl_node_has(node, "filters") && acl_node_int(node, "filters") != filters_of_weights(node))
        return acl_reject(
            report, node, "filters", "`filters` is %" PRId64 ", but the weights %s make %" PRId64,
            acl_node_int(node, "filters"), weight_phrase.text, filters_of_weights(node));
    return acl_conv_validate_kernel(node, axes_of_weights(node), report);
}

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    if (!validate_input(node, report))
        return ACL_CANNOT_IMPLY;
    if (operand == ACL_CONV_BIAS)
        return validate_weights(node, report)
                   ? acl_layer_imply_bias(node, filters_of_weights(node), desc)
                   : ACL_CANNOT_IMPLY;
    if (!acl_conv_require_sizes(node, report))
        return ACL_CANNOT_IMPLY;

    int64_t per_group = acl_node_int(node, "filters") / acl_node_int(node, "groups");
    *desc =
        acl_conv_implied_weights(node, axes_of_weights(node), per_group, acl_conv_channels(node));
    return ACL_IMPLIED;
}

static bool validate(const acl_node *node, acl_report *report)
{
    return validate_input(node, report) && validate_weights(node, report) &&
           acl_layer_validate(node, -1, filters_of_weights(node), "filter", report);
}

/* Sets the padding and the output's extent. */
static bool infer_axis(const acl_node *node, int spatial_axis, acl_window_axis *axis,
                       acl_report *report)
{
    int64_t reach = acl_capped_product(axis->kernel - 1, axis->dilation);
    int64_t spread = acl_capped_product(axis->input, axis->stride);
    if (reach >= ACL_MAX_TENSOR_BYTES || spread >= ACL_MAX_TENSOR_BYTES)
        return acl_reject(report, node, reach > spread ? "dilation" : "stride",
                          "the result would be over the limit of %" PRId64 " for an extent",
                          ACL_MAX_TENSOR_BYTES);
    int64_t reached = spread - axis->stride + reach + 1;
    int64_t whole = reached + acl_window_setting(acl_node_ints(node, "output_pad"), spatial_axis);

    int word = acl_node_choice(node, "pad");
    acl_ints shape = acl_node_ints(node, "output_shape");
    if (shape.count > 0 || word == ACL_PAD_SAME || word == ACL_PAD_SAME_LOWER) {
        axis->output = shape.count > 0 ? acl_window_setting(shape, spatial_axis) : spread;
        int64_t cut = ACL_MAX(whole - axis->output, 0);
        axis->pad_begin = word == ACL_PAD_SAME ? cut / 2 : cut - cut / 2;
    } else {
        acl_window_set_padding(node, spatial_axis, reach + 1, axis);
        axis->output = whole - axis->pad_begin - axis->pad_end;
        if (axis->output <= 0 && axis->input > 0)
            return acl_reject(report, node, "pad",
                              "`pad` cuts %" PRId64 " off an extent of %" PRId64
                              ", which leaves nothing; use less",
                              axis->pad_begin + axis->pad_end, whole);
        axis->output = ACL_MAX(axis->output, 0);
    }
    axis->pad_end = reached - axis->pad_begin - axis->output;
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *weight = acl_node_input(node, ACL_CONV_WEIGHT);
    acl_weight_axes axes = axes_of_weights(node);
    acl_conv_params params = acl_conv_params_of(node, axes, filters_of_weights(node));
    acl_window *window = &params.window;
    *window = acl_window_over(node, acl_conv_kernel(node, axes), acl_node_ints(node, "stride"));
    for (int i = 0; i < window->spatial_rank; i++)
        if (!infer_axis(node, i, &window->axes[ACL_WINDOW_AXES - window->spatial_rank + i], report))
            return false;
    ACL_SET_PARAMS(node, params);

    acl_desc result = acl_window_result(window, weight->type, params.filters);
    if (!acl_layer_infer(node, &result, 0, report))
        return false;
    node->multiply_adds =
        acl_capped_product(window->batch * acl_window_inputs(window), acl_desc_count(weight));
    node->scratch_bytes = window->channels * (int64_t)sizeof(double) +
                          params.filters * (int64_t)sizeof(double); /* a pixel of each */
    return true;
}

int64_t acl_transposed_period(const acl_window_axis *axis)
{
    int64_t divisor = axis->stride;
    for (int64_t rest = axis->dilation; rest > 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return axis->stride / divisor;
}

/* The input position from which a tap reaches an output position, or -1 if there is none. */
static int64_t source_of(const acl_window *window, int64_t position, int64_t tap)
{
    int64_t source = 0, step = 1;
    for (int i = ACL_WINDOW_AXES - 1; i >= 0; i--) {
        const acl_window_axis *axis = &window->axes[i];
        int64_t at =
            position % axis->output + axis->pad_begin - tap % axis->kernel * axis->dilation;
        if (at < 0 || at % axis->stride != 0 || at / axis->stride >= axis->input)
            return -1;
        source += at / axis->stride * step;
        step *= axis->input;
        position /= axis->output;
        tap /= axis->kernel;
    }
    return source;
}

static void add_tap(const acl_node *node, const acl_data *data, const double *pixel, int64_t tap,
                    double *sums)
{
    const acl_conv_params *params = node->params;
    int64_t channels = params->window.channels / params->groups;
    int64_t filters = params->filters / params->groups;
    for (int64_t filter = 0; filter < params->filters; filter++) {
        int64_t channel = filter / filters * channels;
        int64_t first = channel * params->channel_stride +
                        filter % filters * params->filter_stride + tap * params->tap_stride;
        sums[filter] +=
            acl_layer_dot(node, data, pixel + channel, channels, first, params->channel_stride);
    }
}

static void gather_at(const acl_node *node, const acl_data *data, int64_t image, int64_t position)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    double *pixel = data->scratch, *sums = pixel + window->channels;
    for (int64_t filter = 0; filter < params->filters; filter++)
        sums[filter] = 0;

    int64_t taps = window->channels > 0 ? acl_window_taps(window) : 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t source = source_of(window, position, tap);
        if (source < 0)
            continue;
        for (int64_t channel = 0; channel < window->channels; channel++) {
            int64_t index = acl_window_index(window, window->channels, acl_window_inputs(window),
                                             image, channel, source);
            pixel[channel] =
                acl_load(acl_node_input(node, ACL_CONV_X), data->inputs[ACL_CONV_X], index);
        }
        add_tap(node, data, pixel, tap, sums);
    }

    for (int64_t filter = 0; filter < params->filters; filter++) {
        int64_t index = acl_window_index(window, params->filters, acl_window_outputs(window), image,
                                         filter, position);
        acl_layer_finish(node, data, params->activation, filter, index, sums[filter]);
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_conv_params *params = node->params;
    for (int64_t image = 0; image < params->window.batch; image++)
        for (int64_t position = 0; position < acl_window_outputs(&params->window); position++)
            gather_at(node, data, image, position);
}

const acl_op acl_op_conv_transpose = {
    .name = "conv_transpose",
    .doc = "Transposed convolution over one to three axes: "
           "activation(conv_transpose(x, weight) + bias + residual). An extent becomes "
           "(extent - 1) * stride + the dilated kernel + output_pad, less `pad`.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_SPATIAL,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
};
