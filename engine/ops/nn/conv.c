/* Convolution over one to three axes: dense, grouped or depthwise. */

#include "ops/nn/conv.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/nn/conv_rules.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

static const char *const weight_layout_words[] = {"oihw", "ohwi", "hwio", "ihwo", NULL};

#define FACTOR_TYPES (ACL_FLOAT_TYPES | ACL_BYTE_TYPES | ACL_QUANTISED_TYPES)

static const acl_operand operands[] = {
    {"x", FACTOR_TYPES, ACL_LAID_OUT, "A batch, channels, and one to three spatial axes."},
    {"weight", FACTOR_TYPES, ACL_WEIGHT,
     "[filters, channels / groups, kernel...], or as `weight_layout` says."},
    ACL_LOWP_LAYER_OPERANDS,
    ACL_LOWP_ZERO_POINT_OPERANDS("x", "weight", "filter"),
    {0},
};

static const acl_attribute attributes[] = {
    ACL_CONV_SIZE_ATTRIBUTES,
    {"stride", ACL_INTS, ACL_POSITIVE, "1", "One step, or one for each axis."},
    ACL_WINDOW_ATTRIBUTES,
    ACL_CONV_GROUPS_ATTRIBUTE,
    {"weight_layout", ACL_CHOICE, 0, "oihw",
     "The axes of the weights: `o` is the filter, `i` the channel and `hw` the kernel.",
     weight_layout_words},
    ACL_LAYER_ATTRIBUTES,
    {0},
};

static acl_weight_axes axes_of_weights(const acl_node *node)
{
    int last = acl_node_input(node, ACL_CONV_X)->rank - 1;
    const acl_weight_axes layouts[] = {
        [ACL_OIHW] = {0, 1, 2},
        [ACL_OHWI] = {0, last, 1},
        [ACL_HWIO] = {last, last - 1, 0},
        [ACL_IHWO] = {last, 0, 1},
    };
    return layouts[acl_node_choice(node, "weight_layout")];
}

static int64_t filters_of_weights(const acl_node *node)
{
    return acl_node_input(node, ACL_CONV_WEIGHT)->shape[axes_of_weights(node).filter];
}

/* A change that would make the channels of the input and of the weights agree, if one is plain. */
static acl_phrase channels_hint(const acl_node *node, int64_t per_group)
{
    const acl_desc *x = acl_node_input(node, ACL_CONV_X);
    bool channels_last = acl_node_channels_last(node);
    int64_t channels = acl_conv_channels(node);

    if (*acl_layer_order_hint(node))
        return acl_phrase_of("%s", acl_layer_order_hint(node));
    if (x->shape[channels_last ? 1 : x->rank - 1] == per_group * acl_node_int(node, "groups"))
        return acl_phrase_of("; did you mean `layout: %s`?", channels_last ? "nchw" : "nhwc");
    if (per_group > 0 && channels > 0 && channels % per_group == 0 &&
        filters_of_weights(node) % (channels / per_group) == 0)
        return acl_phrase_of("; did you mean `groups: %" PRId64 "`?", channels / per_group);
    return (acl_phrase){0};
}

static bool validate_weights(const acl_node *node, acl_report *report)
{
    if (!acl_conv_validate_rank(node, report))
        return false;
    const acl_desc *weight = acl_node_input(node, ACL_CONV_WEIGHT);
    acl_phrase x_phrase = acl_operand_phrase(node, ACL_CONV_X);
    acl_phrase weight_phrase = acl_operand_phrase(node, ACL_CONV_WEIGHT);

    int64_t groups = acl_node_int(node, "groups");
    int64_t filters = filters_of_weights(node);
    int64_t per_group = weight->shape[axes_of_weights(node).channel];
    if (per_group != acl_conv_channels(node) / groups) {
        acl_phrase in_groups = {0};
        if (groups > 1)
            in_groups = acl_phrase_of(" in each of %" PRId64 " groups", groups);
        return acl_reject_operand(
            report, node, ACL_CONV_WEIGHT, "the weights %s take %s, but %s has %" PRId64 "%s%s",
            weight_phrase.text, acl_count_phrase(per_group, "channel").text, x_phrase.text,
            acl_conv_channels(node) / groups, in_groups.text, channels_hint(node, per_group).text);
    }
    if (acl_node_has(node, "filters") && acl_node_int(node, "filters") != filters)
        return acl_reject(report, node, "filters",
                          "`filters` is %" PRId64 ", but the weights %s have %" PRId64,
                          acl_node_int(node, "filters"), weight_phrase.text, filters);
    if (filters % groups != 0)
        return acl_reject(report, node, "groups", "%" PRId64 " groups do not divide the %s of %s",
                          groups, acl_count_phrase(filters, "filter").text, weight_phrase.text);
    return acl_conv_validate_kernel(node, axes_of_weights(node), report);
}

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    if (!acl_conv_validate_input(node, report))
        return ACL_CANNOT_IMPLY;
    if (operand == ACL_CONV_BIAS)
        return validate_weights(node, report)
                   ? acl_layer_imply_bias(node, filters_of_weights(node), desc)
                   : ACL_CANNOT_IMPLY;

    if (!acl_layer_can_imply_weights(node, report) || !acl_conv_require_sizes(node, report))
        return ACL_CANNOT_IMPLY;

    *desc = acl_conv_implied_weights(node, axes_of_weights(node), acl_node_int(node, "filters"),
                                     acl_conv_channels(node) / acl_node_int(node, "groups"));
    return ACL_IMPLIED;
}

static bool validate(const acl_node *node, acl_report *report)
{
    return acl_conv_validate_input(node, report) && validate_weights(node, report) &&
           acl_layer_validate(node, axes_of_weights(node).filter, filters_of_weights(node),
                              "filter", report);
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *weight = acl_node_input(node, ACL_CONV_WEIGHT);
    acl_weight_axes axes = axes_of_weights(node);
    acl_conv_params params = acl_conv_params_of(node, axes, filters_of_weights(node));
    if (!acl_window_infer(node, acl_conv_kernel(node, axes), acl_node_ints(node, "stride"), false,
                          &params.window, report))
        return false;

    acl_desc result = acl_window_result(&params.window, weight->type, params.filters);
    int64_t depth = weight->shape[axes.channel] * acl_window_taps(&params.window);
    if (acl_layer_is_lowp(node)) {
        params.lowp = acl_lowp_infer(node, depth, params.filters, &result, report);
        if (!params.lowp)
            return false;
    }
    ACL_SET_PARAMS(node, params);
    return acl_layer_infer(node, &result, depth, report);
}

/* In every layout the weights of one filter are evenly spaced: this far apart. */
static int64_t weight_step(const acl_conv_params *params)
{
    return params->filter_axis == 0 ? 1 : params->filters;
}

/* Gathers what the filters of a group see, in the order of their weights. */
static void gather(const acl_node *node, const acl_data *data, int64_t image, int64_t group,
                   const acl_placement *placement)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    int64_t positions = acl_window_inputs(window);
    int64_t channels = window->channels / params->groups;
    int64_t channel_step = params->channel_stride / weight_step(params);
    int64_t tap_step = params->tap_stride / weight_step(params);

    memset(data->scratch, 0, (size_t)node->scratch_bytes);
    acl_tap tap;
    for (bool more = acl_tap_first(window, placement, &tap); more;
         more = acl_tap_next(window, placement, &tap)) {
        int64_t tap_index = 0;
        for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
            tap_index = tap_index * window->axes[axis].kernel + tap.along[axis];
        for (int64_t i = 0; i < channels; i++) {
            int64_t index = acl_window_index(window, window->channels, positions, image,
                                             group * channels + i, tap.position);
            acl_layer_gather(node, data, i * channel_step + tap_index * tap_step, index);
        }
    }
}

static void convolve_at(const acl_node *node, const acl_data *data, int64_t image, int64_t position)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    int64_t positions = acl_window_outputs(window);
    int64_t group_filters = params->filters / params->groups;
    int64_t depth = window->channels / params->groups * acl_window_taps(window);
    acl_placement placement = acl_window_place(window, position);

    for (int64_t group = 0; group < params->groups; group++) {
        if (depth > 0)
            gather(node, data, image, group, &placement);
        for (int64_t i = 0; i < group_filters; i++) {
            int64_t filter = group * group_filters + i;
            int64_t index =
                acl_window_index(window, params->filters, positions, image, filter, position);
            acl_layer_store(node, data, params->activation, filter, index,
                            filter * params->filter_stride, weight_step(params));
        }
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_conv_params *params = node->params;
    for (int64_t image = 0; image < params->window.batch; image++)
        for (int64_t position = 0; position < acl_window_outputs(&params->window); position++)
            convolve_at(node, data, image, position);
}

const acl_op acl_op_conv = {
    .name = "conv",
    .doc =
        "Convolution over one to three axes, with zero padding: "
        "activation(conv(x, weight) + bias + residual). Integers are multiplied as by `gemm_lowp`.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_SPATIAL | ACL_OP_GEMM | ACL_OP_LAYER,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
};
